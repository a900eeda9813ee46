/* Plans that MPI's progress runs. None of these waits. */
#ifndef EM_COLL_BACKGROUND_H
#define EM_COLL_BACKGROUND_H

#include "job/mpich.h"
#include "mpi/coll/encrypted/engine/plan.h"

void em_background_init(void);
void em_background_finalize(void);

/* These take over what the plan holds. */

/* Starts a copy of the plan, and returns the request that its end completes. */
MPIR_Request *em_background_run(const em_plan *plan);

/* Returns an inactive persistent request, which holds a task: a copy of the plan, and its run. */
typedef struct em_task em_task;
MPIR_Request *em_background_persist(const em_plan *plan);
MPIR_Request *em_task_start(em_task *task);
void em_task_release(em_task *task);

/* Starts to make the communicator's keys. Collective. */
void em_background_share_keys(em_comm *comm);

#endif
