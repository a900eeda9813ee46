/* Operations that MPI's progress drives: nonblocking and persistent ones. */
#ifndef EM_COLL_BACKGROUND_H
#define EM_COLL_BACKGROUND_H

#include "mpi/coll/encrypted/operation.h"

void em_background_init(void);
void em_background_finalize(void);

/* Commits a copy of a planned operation, which holds its datatype and its function. The caller has
 * one reference, and each run has another. */
em_operation *em_background_adopt(const em_operation *planned);
void em_background_release(em_operation *operation);

/* Starts a run, and returns the request that its end completes. Never blocks. */
MPIR_Request *em_background_start(em_operation *operation);

/* Starts to share the communicator's group secret, unless that has been done. Collective. */
void em_background_share_secret(em_comm *comm);

#endif
