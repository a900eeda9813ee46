/* This process's link to the aggregator. Any thread may use it. Every failure ends the job, because
 * the other ranks are already waiting for this one. */
#ifndef EM_COLL_AGGREGATOR_H
#define EM_COLL_AGGREGATOR_H

#include "net/aggregation/client.h"

/* Set while MPI runs, if MPIR_CVAR_ENCRYPT_AGGREGATOR names one. */
extern em_client *em_aggregator;

/* Queues a chunk, and sends what the socket takes if `is_last` of those at hand. */
void em_aggregator_add(em_outgoing_chunk *chunk, bool is_last);

/* Counts the pieces that all nodes have sent, and that are still unanswered here. */
void em_aggregator_count_owed(int change);

/* Sends and receives. True if anything moved. Whoever advances runs calls it. */
bool em_aggregator_progress(void);

static inline bool em_aggregator_poll(void)
{
    return em_aggregator && em_aggregator_progress();
}

/* Those under way. */
int em_aggregator_chunks(void);

/* What a sleep must watch. Its descriptor is -1 if nothing is under way. */
struct pollfd em_aggregator_awaits(void);

#endif
