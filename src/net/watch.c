#include "net/watch.h"

#include <errno.h>

#include "net/failure.h"
#include "net/peer.h"
#include "net/queue.h"

/* The network can drop a connection's last record, or lengthen one so that it never completes, and
 * both ends would then wait for ever. More records turn either into a failed authentication. */
static void expose_stalls(em_peer *peer)
{
    if (++peer->quiet_sweeps_out == 2)
        em_queue_control(peer, EM_ENVELOPE_FILLER, &(em_message){.mode = EM_SEND_URGENT});
    if (peer->in && ++peer->quiet_sweeps_in == 2)
        em_queue_control(peer, EM_ENVELOPE_STALLED, &(em_message){.mode = EM_SEND_URGENT});
}

void em_watch_sweep(em_net *net)
{
    em_peer *peer;
    LIST_FOREACH(peer, &net->all_peers, all)
    {
        if (!peer->link)
            continue;
        if (net->config.wire_type->is_dead(peer->link->stream)) {
            if (peer->out || !em_peer_may_vanish(peer))
                em_peer_fail_lost(peer, ETIMEDOUT);
            peer->close_received = true;
        }
        expose_stalls(peer);
    }
}
