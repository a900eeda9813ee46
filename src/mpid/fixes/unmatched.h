/* Messages that no receive has matched when their communicator is freed.
 *
 * One may still be on its way when a new communicator takes the same context id. So an id carries
 * a count of its uses above MPICH's 16 bits, and the late message matches nothing. */
#ifndef EM_FIXES_UNMATCHED_H
#define EM_FIXES_UNMATCHED_H

#include "job/mpich.h"

/* How often this process has used an id that it has just allocated. */
uint64_t em_context_uses(em_context_id id);

/* Returns the id for the new communicator, given the most uses that any of its ranks has had. */
em_context_id em_context_use_again(em_context_id id, uint64_t most_uses);

/* Drops, with a warning, the messages that nothing can receive once `comm` is freed. Their senders
 * see them as received. */
int em_drop_unmatched(MPIR_Comm *comm);

#endif
