/* Nonblocking calls. A thread makes them one after another, exactly as the program's thread would.
 * Below MPI_THREAD_MULTIPLE it may not call MPI, so it leaves collectives, as errands, to the
 * program's tests and waits. */
#ifndef EM_PRIVATE_FEDERATION_BACKGROUND_H
#define EM_PRIVATE_FEDERATION_BACKGROUND_H

#include "private/federation/failure.h"
#include "private/federation/federation.h"

typedef void em_task(em_federation *federation, const void *arguments, em_failure *failure);

/* Queues `task` with a copy of `arguments`. Its failure is raised under `name`, once a test or a
 * wait finds it done. */
EM_MUST_CHECK int em_background_start(em_federation *federation, const char *name, em_task *task,
                                      const void *arguments, size_t size, MPI_Request *request,
                                      em_error *error);

/* Waits for every queued task, unless a task is what calls it. */
void em_background_finish(em_federation *federation);

/* Finishes, and ends the thread. */
void em_background_stop(em_federation *federation);

/* Starts a nonblocking collective, and returns MPI's code. */
typedef int em_errand(const em_federation *federation, void *argument, MPI_Request *request);

/* Starts and completes `errand` on a thread that may call MPI, whichever thread calls. */
EM_MUST_CHECK int em_run_errand(const em_federation *federation, em_errand *errand, void *argument);

/* Lets the program's other MPI traffic and any errands move, if this is the program's thread. */
void em_let_mpi_progress(void *federation);

#endif
