/* On-node sends that wait for room in a receiver's mailbox. MPICH keeps them in one queue and
 * retries only its first, so a rank that is computing would hold up what is meant for the others.
 * Here MPICH's queue holds one send for each receiver, and the rest wait behind that one. Calls
 * hold the transport's lock. */
#ifndef EM_FIXES_ON_NODE_QUEUE_H
#define EM_FIXES_ON_NODE_QUEUE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct MPIDI_POSIX_am_request_header em_on_node_send;

/* How a send stood before MPICH tried it again. */
typedef struct {
    em_on_node_send *send;
    unsigned removals;
    size_t bytes_sent;
} em_on_node_retry;

bool em_on_node_queue_is_empty(void);

/* True if a send to this rank of the world is waiting, which a new one must not overtake. */
bool em_on_node_queue_has(int rank);

void em_on_node_queue_add(em_on_node_send *send);
void em_on_node_queue_remove(em_on_node_send *send);

/* The second returns true if any of the send has left. If not, another receiver's is tried next. */
em_on_node_retry em_on_node_retry_begin(em_on_node_send *send);
bool em_on_node_retry_end(em_on_node_retry retry);

void em_on_node_queue_free(void);

#endif
