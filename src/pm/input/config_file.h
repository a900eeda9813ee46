/* mpiexec's -configfile: its arguments, with a line's end in place of the colon after a program.
 *
 * Quotes and backslashes work as in a shell, but nothing expands. A word that starts with # starts
 * a comment. Options on a line without a program carry over to the next. */
#ifndef EM_PM_INPUT_CONFIG_FILE_H
#define EM_PM_INPUT_CONFIG_FILE_H

#include "pm/input/arguments.h"

/* Takes a checked line, which ends with NULL. It starts with ":" if it starts another program's
 * part. The words point into the file's text. */
typedef int em_config_line_taker(char **words, em_error *error);

/* Overwrites `text`, which comes from em_text_decode. */
EM_MUST_CHECK int em_config_file_parse(char *text, em_arguments *seen, em_config_line_taker *take,
                                       em_error *error);

#endif
