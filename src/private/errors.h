/* How libempich's calls fail. */
#ifndef EM_PRIVATE_ERRORS_H
#define EM_PRIVATE_ERRORS_H

#include <mpi.h>

#include "base/error.h"

/* Calls `comm`'s error handler with a code of the standard class `error_class`, and returns that
 * code. Its text is `call` and then `error`, cut to MPI_MAX_ERROR_STRING. */
int em_raise(MPI_Comm comm, const char *call, int error_class, const em_error *error);

#endif
