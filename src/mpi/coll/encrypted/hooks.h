/* What MPICH calls, through patches 030 to 032. Include it after mpiimpl.h. */
#ifndef EM_COLL_HOOKS_H
#define EM_COLL_HOOKS_H

#include "mpi/coll/encrypted/engine/arguments.h"

/* Reads the settings and the tuning table, and ends the job if either is bad. */
void em_coll_init(void);

/* Sets up the node's shared memory. Collective. */
int em_coll_join_world(MPIR_Comm *world);

void em_coll_finalize(void);

/* Releases what was kept for a communicator that is being destroyed. */
void em_comm_forget(MPIR_Comm *comm);

/* Every collective of the C bindings, in every form, comes here first. Returns an MPI error code or
 * EM_NOT_SERVED. A blocking call has no `request`. */
int em_mpi_collective(em_collective collective, em_form form, const em_arguments *arguments,
                      MPIR_Comm *comm, MPIR_Request **request);

/* `persistent` is what em_mpi_collective left in a persistent request. */
int em_persistent_start(void *persistent, MPIR_Request **request);
void em_persistent_free(void *persistent);

#endif
