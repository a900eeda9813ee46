/* Flow control for payloads sent before the receiver has asked for them. */
#include "net/peer.h"

#include "base/bytes.h"

/* Each grant is a share of what is left, so the budget holds however many peers there are. */
#define GRANT_SHARE 8

static void send_credit(em_peer *peer, uint64_t size)
{
    uint8_t count[EM_ENVELOPE_COUNT_BYTES];
    em_store_le(count, size, sizeof count);
    em_peer_send_control(
        peer, EM_ENVELOPE_CREDIT,
        &(em_message){.mode = EM_SEND_URGENT, .header = count, .header_size = sizeof count});
}

void em_net_offer_credit(int rank)
{
    em_peer *peer = em_net.peers[rank];
    if (peer->credit_granted > 0 || em_net.credit_budget / GRANT_SHARE < EM_FREE_EAGER_BYTES)
        return;
    peer->credit_granted = em_net.credit_budget / GRANT_SHARE;
    em_net.credit_budget -= peer->credit_granted;
    send_credit(peer, peer->credit_granted);
}

bool em_net_take_credit(int rank, uint64_t size)
{
    em_peer *peer = em_net.peers[rank];
    if (!peer || peer->credit < size)
        return false;
    peer->credit -= size;
    return true;
}

void em_net_return_credit(int rank, uint64_t size)
{
    em_peer *peer = em_net.peers[rank];
    peer->credit_owed += size;
    if (peer->credit_owed < peer->credit_granted / 4)
        return;
    send_credit(peer, peer->credit_owed);
    peer->credit_owed = 0;
}
