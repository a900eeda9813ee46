/* The keygen subcommand. */
#ifndef EM_TOOLS_KEYGEN_H
#define EM_TOOLS_KEYGEN_H

/* argv[0] is the subcommand's name. Returns the exit status: 0, 1 on failure, 2 on misuse. */
int em_keygen_main(int argc, char **argv);

#endif
