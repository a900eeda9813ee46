/* Flow control for payloads sent before the receiver has asked for them. The service thread may
 * add peers, but touches no credit. */
#include "net/net.h"

#include "base/bytes.h"
#include "net/peer.h"
#include "net/queue.h"
#include "net/service.h"

#define BUDGET_BYTES ((uint64_t)32 << 20)

/* Each grant is a share of what is left, so the budget holds however many peers there are. */
#define GRANT_SHARE 8

static void send_credit(em_peer *peer, uint64_t size)
{
    uint8_t count[EM_ENVELOPE_COUNT_BYTES];
    em_store_le(count, size, sizeof count);
    em_service_lock(peer->net);
    em_queue_control(
        peer, EM_ENVELOPE_CREDIT,
        &(em_message){.mode = EM_SEND_URGENT, .header = count, .header_size = sizeof count});
    em_service_unlock(peer->net);
}

void em_net_offer_credit(em_net *net, em_peer_id id)
{
    em_peer *peer = em_peer_find(net, id);
    uint64_t grant = (BUDGET_BYTES - net->credit_granted) / GRANT_SHARE;
    if (peer->credit_granted > 0 || grant < EM_FREE_EAGER_BYTES)
        return;
    peer->credit_granted = grant;
    net->credit_granted += grant;
    send_credit(peer, grant);
}

bool em_net_take_credit(em_net *net, em_peer_id id, uint64_t size)
{
    em_service_lock(net);
    em_peer *peer = em_peer_find(net, id);
    em_service_unlock(net);
    if (!peer || peer->credit < size)
        return false;
    peer->credit -= size;
    return true;
}

void em_net_return_credit(em_net *net, em_peer_id id, uint64_t size)
{
    /* The connection to another job may have closed since, and the job's number be in use again. */
    const em_known_job *job = &net->jobs[id.job];
    em_peer *peer = id.rank < job->config.size ? job->peers[id.rank] : NULL;
    if (!peer || peer->credit_granted == 0)
        return;
    peer->credit_owed += size;
    if (peer->credit_owed < peer->credit_granted / 4)
        return;
    send_credit(peer, peer->credit_owed);
    peer->credit_owed = 0;
}
