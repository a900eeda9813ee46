#include "net/peer.h"

#include "net/failure.h"

em_peer *em_peer_add(em_net *net, em_peer_id id)
{
    em_peer *peer = net->jobs[id.job].peers[id.rank] = em_net_alloc(net, sizeof *peer);
    *peer = (em_peer){.net = net, .id = id, .open_threads = 1};
    STAILQ_INIT(&peer->urgent);
    STAILQ_INIT(&peer->queued);
    STAILQ_INIT(&peer->sealed);
    LIST_INSERT_HEAD(&net->all_peers, peer, all);
    return peer;
}
