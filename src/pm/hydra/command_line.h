/* mpiexec's arguments and its config file, checked by our parsers and then handed to Hydra's. On
 * bad input each function prints why and exits. */
#ifndef EM_PM_HYDRA_COMMAND_LINE_H
#define EM_PM_HYDRA_COMMAND_LINE_H

#include "hydra.h"

typedef HYD_status em_hydra_parser(char **words, int is_in_file);

/* `words` starts after mpiexec's own name. */
void em_command_line_check(char **words);

/* Reads the config file at `path`, unless it is NULL, and checks that the job has its programs. */
void em_command_line_complete(const char *path, em_hydra_parser *parse);

#endif
