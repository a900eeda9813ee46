#include "net/pending.h"

#include <errno.h>

#include "net/failure.h"
#include "net/link.h"
#include "net/peer.h"

static em_link_list *list_of(const em_link *link)
{
    return em_link_is_outgoing(link) ? &link->net->outgoing : &link->net->incoming;
}

void em_pending_start(em_net *net)
{
    TAILQ_INIT(&net->outgoing);
    TAILQ_INIT(&net->incoming);
    TAILQ_INIT(&net->dropped);
}

void em_pending_stop(em_net *net)
{
    while (!TAILQ_EMPTY(&net->outgoing))
        em_pending_drop(TAILQ_FIRST(&net->outgoing));
    while (!TAILQ_EMPTY(&net->incoming))
        em_pending_drop(TAILQ_FIRST(&net->incoming));
    em_pending_free_dropped(net);
}

void em_pending_add(em_link *link)
{
    TAILQ_INSERT_TAIL(list_of(link), link, pending);
    link->net->incoming_count += !em_link_is_outgoing(link);
}

static void leave(em_link *link, em_link_stage stage)
{
    TAILQ_REMOVE(list_of(link), link, pending);
    link->net->incoming_count -= !em_link_is_outgoing(link);
    link->stage = stage;
}

em_peer *em_pending_open(em_link *link)
{
    em_net *net = link->net;
    em_peer *peer = em_peer_get(net, link->far_end);
    leave(link, EM_LINK_OPEN);
    peer->link = link;
    if (net->config.wire_type->settle)
        net->config.wire_type->settle(link->stream);
    net->counts.connections++;
    net->open_links++;
    em_pending_drop_peer(&net->outgoing, peer->id);
    em_pending_drop_peer(&net->incoming, peer->id);
    return peer;
}

void em_pending_drop(em_link *link)
{
    leave(link, EM_LINK_DROPPED);
    TAILQ_INSERT_TAIL(&link->net->dropped, link, pending);
}

void em_pending_drop_peer(em_link_list *list, em_peer_id peer)
{
    for (em_link *link = TAILQ_FIRST(list), *next; link; link = next) {
        next = TAILQ_NEXT(link, pending);
        if (em_is_same_peer(link->far_end, peer))
            em_pending_drop(link);
    }
}

void em_pending_free_dropped(em_net *net)
{
    for (em_link *link; (link = TAILQ_FIRST(&net->dropped));) {
        TAILQ_REMOVE(&net->dropped, link, pending);
        em_link_free(link);
    }
}

bool em_pending_make_room(em_net *net)
{
    em_link *link;
    TAILQ_FOREACH(link, &net->incoming, pending)
    {
        double kept = link->stage == EM_LINK_AWAITS_HELLO ? EM_KEPT_BEFORE_HELLO_SECONDS
                                                          : EM_KEPT_AFTER_HELLO_SECONDS;
        if (em_link_polled_seconds(link) > kept) {
            em_pending_drop(link);
            return true;
        }
    }
    return false;
}

bool em_pending_relieve_shortage(em_net *net, int error_number)
{
    if (error_number == ENOMEM)
        em_net_fail_for_memory(net);
    if (error_number != EMFILE && error_number != ENFILE)
        return false;
    /* Unproven links give way first, so that strangers cannot end the job. A program that is
     * computing may yet close some files. */
    if (net->incoming_count == 0 && TAILQ_EMPTY(&net->dropped) && !net->service.has_turn)
        em_net_fail(net,
                    "%s has too few file descriptors: it needs one for each rank on another host "
                    "that it talks to. Raise the hard limit (ulimit -Hn).",
                    em_name_own_rank(net).text);
    em_pending_make_room(net);
    return true;
}
