/* `empich info`: how a job or a program would be protected. */
#ifndef EM_TOOLS_INFO_INFO_H
#define EM_TOOLS_INFO_INFO_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int em_info_main(int argc, char **argv);

#endif
