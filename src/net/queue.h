/* The queues of outgoing messages: what leaves when, and in how many system calls. */
#ifndef EM_NET_QUEUE_H
#define EM_NET_QUEUE_H

#include "net/state.h"

void em_queue_start(em_net *net);

/* As em_net_send. Without a connection, the message only waits. */
em_message *em_queue_message(em_peer *peer, const em_message *message);

/* Queues one of the protocol's own envelopes. After a CLOSE or a PART it does nothing. */
void em_queue_control(em_peer *peer, em_envelope_type type, const em_message *message);

static inline bool em_queue_has_messages(const em_peer *peer)
{
    return !STAILQ_EMPTY(&peer->urgent) || !STAILQ_EMPTY(&peer->queued);
}

/* Leaves the peer for em_queue_flush_due. */
void em_queue_flush_later(em_peer *peer);

/* These return true if they did anything. */
bool em_queue_flush(em_peer *peer);
bool em_queue_flush_due(em_net *net);
bool em_queue_report_finished(em_net *net);

#endif
