/* `empich info`: how a job would be protected. Each function returns an exit status. */
#ifndef EM_TOOLS_INFO_H
#define EM_TOOLS_INFO_H

/* argv[0] is the subcommand's name. */
int em_info_main(int argc, char **argv);

/* Says which MPI library `program` would load in this environment, without running either. */
int em_info_check_program(const char *program);

/* Checks that every host reaches and authenticates every other, and names those that do not.
 * Collective over MPI_COMM_WORLD; every rank gets the same status. */
int em_info_check_paths(void);

#endif
