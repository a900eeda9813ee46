#include "net/peer.h"

#include <stdlib.h>
#include <string.h>

#include "net/failure.h"

em_peer *em_peer_add(em_net *net, em_peer_id id, const char *entry, size_t entry_size)
{
    em_peer *peer = net->jobs[id.job].peers[id.rank] = em_net_alloc(net, sizeof *peer + entry_size);
    *peer = (em_peer){.net = net, .id = id, .open_threads = 1, .entry_size = entry_size};
    memcpy(peer->entry, entry, entry_size);
    STAILQ_INIT(&peer->urgent);
    STAILQ_INIT(&peer->queued);
    STAILQ_INIT(&peer->sealed);
    STAILQ_INIT(&peer->later);
    LIST_INSERT_HEAD(&net->all_peers, peer, all);
    return peer;
}

void em_peer_free(em_peer *peer)
{
    em_buffer_release(&peer->net->buffers, &peer->in);
    LIST_REMOVE(peer, all);
    free(peer);
}

bool em_peer_may_vanish(const em_peer *peer)
{
    return em_is_of_other_job(peer) &&
           (peer->close_received ||
            (peer->close_sent && peer->net->jobs[peer->id.job].is_being_left));
}
