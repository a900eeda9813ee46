/* MPICH's memory for the ranks of one node: queues, collectives' buffers and windows. It is zeroed
 * and aligned to a page. Either all ranks get it or none does, and no later access can fault. */
#ifndef EM_FIXES_SHARED_MEMORY_H
#define EM_FIXES_SHARED_MEMORY_H

#include "job/mpich.h"

/* For every round, before a barrier of the launcher's. */
void em_shared_memory_start(void);

/* For all ranks of the job, before they can send messages. em_share_first comes once, and
 * em_share_first_end after a barrier on the node. Each ends the job if it fails. */
void *em_share_first(size_t size);
void em_share_first_end(void);
void *em_share_at_start(size_t size);

/* Collective over `node`. The first returns an MPI error, and the second ends the job. */
int em_try_to_share(MPIR_Comm *node, size_t size, void **memory);
void *em_share(MPIR_Comm *node, size_t size);

/* Collective over `comm`, whose ranks all get the same error. Sets either `shared`, to the memory
 * of this node's ranks, or else, unless `must_share`, `own`, which free() releases. */
int em_allocate_window(MPIR_Comm *comm, bool must_share, size_t node_size, size_t own_size,
                       void **shared, void **own);

/* Local. NULL is allowed. */
void em_unshare(void *memory);

#endif
