/* A check of mpiexec's arguments before Hydra reads them. Hydra crashes on a missing value, and
 * reads a word that is not a number as 0.
 *
 *   [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]... */
#ifndef EM_PM_INPUT_ARGUMENTS_H
#define EM_PM_INPUT_ARGUMENTS_H

#include <stdbool.h>

#include "base/error.h"

#define EM_MAX_RANKS 10000000
#define EM_MAX_PROGRAMS 10000

/* What has been seen so far. Set the first two fields, and leave the rest zero. */
typedef struct {
    bool (*is_option)(const char *name); /* whether Hydra knows `name`, given without dashes */
    bool is_in_file;

    int programs, ranks;
    bool awaits_program; /* after a colon, or an option that belongs to one program */
    bool has_config_file;
    const char *hosts; /* the value that names them */
} em_arguments;

/* `words` ends with NULL, and starts where an option may stand. Checking ends at a request for
 * help. */
EM_MUST_CHECK int em_arguments_check(em_arguments *seen, char *const *words, em_error *error);

#endif
