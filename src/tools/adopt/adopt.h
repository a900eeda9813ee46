/* The adopt subcommand. */
#ifndef EM_TOOLS_ADOPT_ADOPT_H
#define EM_TOOLS_ADOPT_ADOPT_H

/* argv[0] is the subcommand's name. Returns the exit status: 0, 1 on failure, 2 on misuse. */
int em_adopt_main(int argc, char **argv);

#endif
