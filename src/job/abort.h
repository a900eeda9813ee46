/* Ending the job for a cause that no MPI call can return. */
#ifndef EM_JOB_ABORT_H
#define EM_JOB_ABORT_H

#include <stddef.h>

#include "base/error.h"

/* Prints the message and ends the whole job, whatever the error handler. */
_Noreturn void em_abort(const char *format, ...) EM_PRINTF(1);

/* Ends the job, with the cure, because this rank could not get memory. */
_Noreturn void em_out_of_memory(void);

/* As malloc, but ends the job in place of returning NULL. */
void *em_alloc(size_t size);

#endif
