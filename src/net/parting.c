#include "net/parting.h"

#include "net/dial.h"
#include "net/link.h"
#include "net/peer.h"
#include "net/queue.h"

static bool has_closed(const em_peer *peer)
{
    return peer->close_sent && peer->close_received && !peer->out && !peer->is_due &&
           !em_queue_has_messages(peer);
}

static void end_connection(em_peer *peer)
{
    em_net *net = peer->net;
    em_link_free(peer->link);
    peer->link = NULL;
    em_buffer_release(&net->buffers, &peer->in);
    net->open_links--;
    net->parting_links--;
    net->credit_granted -= peer->credit_granted;
    peer->credit = peer->credit_granted = peer->credit_owed = 0;
    peer->coalescing = (em_coalescing){0};
    peer->sink = (em_sink){0};
    peer->quiet_sweeps_out = peer->quiet_sweeps_in = 0;
    peer->close_sent = peer->close_received = false;

    STAILQ_CONCAT(peer->is_gone ? &net->finished : &peer->queued, &peer->later);
    if (em_queue_has_messages(peer))
        em_dial_start(peer);
}

bool em_parting_finish(em_net *net)
{
    int before = net->parting_links;
    em_peer *peer;
    LIST_FOREACH(peer, &net->all_peers, all)
    {
        if (em_is_of_other_job(peer) && has_closed(peer))
            end_connection(peer);
    }
    return net->parting_links != before;
}
