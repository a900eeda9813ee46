#ifndef EM_COLL_BLOCKING_H
#define EM_COLL_BLOCKING_H

#include "mpi/coll/encrypted/engine/plan.h"

/* Runs a plan to its end, waiting as job/wait.h directs. Returns an MPI error code. */
int em_blocking_run(const em_plan *plan);

#endif
