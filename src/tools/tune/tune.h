/* `empich tune`: times the collectives' algorithms and writes a tuning table. */
#ifndef EM_TOOLS_TUNE_TUNE_H
#define EM_TOOLS_TUNE_TUNE_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int em_tune_main(int argc, char **argv);

#endif
