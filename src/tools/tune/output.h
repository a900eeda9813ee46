/* The file that `empich tune` writes. Each function returns 0, or -1 with the cause. */
#ifndef EM_TOOLS_TUNE_OUTPUT_H
#define EM_TOOLS_TUNE_OUTPUT_H

#include "mpi/coll/encrypted/tuning/table.h"

/* Changes nothing. */
EM_MUST_CHECK int em_tune_check_output(const char *path, em_error *error);

/* Replaces `path` only with a complete file. */
EM_MUST_CHECK int em_tune_save(const em_table *table, const char *comment, const char *path,
                               em_error *error);

#endif
