/* Chooses the algorithm for an allreduce, from the setting, the table and the call. */
#ifndef EM_COLL_SELECT_H
#define EM_COLL_SELECT_H

#include "mpi/coll/encrypted/operation.h"

/* Ends the job if a setting or the table is bad. */
void em_select_init(void);
void em_select_finalize(void);

/* Plans the operation and fills in its choice. Returns an MPI error if the setting, which MPI_T may
 * have changed, names no algorithm. */
int em_select(em_operation *operation);

/* The algorithm that the setting forces, or NULL. */
const em_algorithm *em_select_forced(void);

#endif
