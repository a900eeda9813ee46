#include "net/turn.h"

#include "net/dial.h"
#include "net/link.h"
#include "net/listen.h"
#include "net/parting.h"
#include "net/peer.h"
#include "net/pending.h"
#include "net/queue.h"
#include "net/receive.h"
#include "net/watch.h"

#define READY_STREAMS_MAX 64
#define SWEEP_SECONDS 1.0

static bool serve_link(em_link *link)
{
    if (link->stage == EM_LINK_OPEN) {
        em_peer *peer = em_peer_find(link->net, link->far_end);
        bool has_received = !link->net->service.has_turn && em_receive_from(peer);
        return (peer->out && em_queue_flush(peer)) || has_received;
    }
    if (link->stage == EM_LINK_DROPPED)
        return false;
    return em_link_is_outgoing(link) ? em_dial_advance(link) : em_listen_advance(link);
}

/* Returns true if the wire may have more to report. */
static bool serve_wire(em_net *net, bool *worked)
{
    em_stream *ready[READY_STREAMS_MAX];
    int count = net->config.wire_type->poll(net->wire, ready, READY_STREAMS_MAX);
    for (int i = 0; i < count; i++) {
        em_link *link = ready[i] ? ready[i]->owner : NULL;
        *worked |= link ? serve_link(link) : em_listen_accept(net);
    }
    return count == READY_STREAMS_MAX;
}

static bool is_time_to_sweep(const em_net *net, double *next_sweep)
{
    if (net->polled.last_poll < *next_sweep)
        return false;
    *next_sweep = net->polled.last_poll + SWEEP_SECONDS;
    return true;
}

static void check_times(em_net *net)
{
    if (em_now_coarse() == net->polled.last_poll)
        return;
    em_polled_time_advance(&net->polled);
    em_listen_check_times(net);
    em_dial_check_times(net);
    if (is_time_to_sweep(net, &net->next_dial_sweep))
        em_dial_sweep(net);
    if (!net->service.has_turn && is_time_to_sweep(net, &net->next_watch_sweep))
        em_watch_sweep(net);
}

bool em_turn_for_program(em_net *net)
{
    bool worked = em_queue_flush_due(net);
    serve_wire(net, &worked);
    check_times(net);
    em_pending_free_dropped(net);
    /* Replies that the callbacks queued leave together. */
    worked |= em_queue_flush_due(net);
    while (em_queue_report_finished(net)) {
        em_queue_flush_due(net);
        worked = true;
    }
    return (net->parting_links > 0 && em_parting_finish(net)) || worked;
}

bool em_turn_for_service(em_net *net)
{
    bool worked = false;
    /* Connections with unread bytes are reported again and again, by turns with the others. */
    int polls_left = net->open_links / READY_STREAMS_MAX;
    while (serve_wire(net, &worked) && polls_left > 0)
        polls_left--;
    check_times(net);
    em_pending_free_dropped(net);
    return em_queue_flush_due(net) || worked;
}
