/* The table of peers. */
#ifndef EM_NET_PEER_H
#define EM_NET_PEER_H

#include "net/state.h"

static inline bool em_is_same_peer(em_peer_id a, em_peer_id b)
{
    return a.job == b.job && a.rank == b.rank;
}

/* Returns NULL if there has been no contact yet. */
static inline em_peer *em_peer_find(const em_net *net, em_peer_id id)
{
    return net->jobs[id.job].peers[id.rank];
}

em_peer *em_peer_add(em_net *net, em_peer_id id);

static inline em_peer *em_peer_get(em_net *net, em_peer_id id)
{
    em_peer *peer = em_peer_find(net, id);
    return peer ? peer : em_peer_add(net, id);
}

#endif
