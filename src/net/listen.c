#include "net/listen.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "net/dial.h"
#include "net/link.h"
#include "net/peer.h"
#include "net/pending.h"

/* Places for incoming links, beside one for each rank that has yet to connect. */
#define SPARE_PLACES 128

#define FIRST_PROOF_SECONDS 10.0

void em_listen_start(em_net *net)
{
    net->proof_seconds = fmin(FIRST_PROOF_SECONDS, net->config.wire_options.timeout_seconds);
}

static bool comes_before(const em_net *net, em_peer_id peer)
{
    if (peer.job == EM_OWN_JOB)
        return net->config.rank < peer.rank;
    return memcmp(net->jobs[EM_OWN_JOB].identity.tag, net->jobs[peer.job].identity.tag,
                  EM_JOB_TAG_BYTES) < 0;
}

/* When two ranks dial each other at once, the link of the one that comes first wins. */
static bool own_link_wins(const em_net *net, em_peer_id peer)
{
    const em_link *link;
    TAILQ_FOREACH(link, &net->outgoing, pending)
    {
        if (em_is_same_peer(link->far_end, peer) && link->stage == EM_LINK_AWAITS_ACCEPT)
            return comes_before(net, peer);
    }
    return false;
}

static void answer_proof(em_link *link)
{
    bool is_needed = !em_peer_get(link->net, link->far_end)->link;
    if (is_needed && own_link_wins(link->net, link->far_end))
        link->stage = EM_LINK_HELD;
    else if (is_needed && em_link_send_ready(link))
        em_dial_finish(em_pending_open(link));
    else
        em_pending_drop(link);
}

bool em_listen_advance(em_link *link)
{
    em_link_step step = em_link_advance(link);
    if (step == EM_STEP_PROVEN)
        answer_proof(link);
    else if (step == EM_STEP_FORGED || step == EM_STEP_ENDED)
        em_pending_drop(link);
    return step != EM_STEP_NONE;
}

static bool has_free_place(const em_net *net)
{
    return net->incoming_count + net->open_links < net->known_ranks + SPARE_PLACES;
}

bool em_listen_accept(em_net *net)
{
    int accepted = 0;
    while (accepted < SPARE_PLACES && (has_free_place(net) || em_pending_make_room(net))) {
        em_stream *stream = net->config.wire_type->accept(net->wire);
        if (!stream) {
            em_pending_relieve_shortage(net, errno);
            break;
        }
        em_link *link = em_link_new_incoming(net, stream);
        em_pending_add(link);
        em_listen_advance(link);
        accepted++;
    }
    return accepted > 0;
}

/* The limit doubles whenever it drops a link, or a connector that seldom polls would never be in
 * time. */
void em_listen_check_times(em_net *net)
{
    double limit = net->proof_seconds;
    em_link *link;
    while ((link = TAILQ_FIRST(&net->incoming)) && em_link_polled_seconds(link) > limit) {
        em_pending_drop(link);
        net->proof_seconds = 2 * limit;
    }
}
