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

static inline bool em_is_of_other_job(const em_peer *peer)
{
    return peer->id.job != EM_OWN_JOB;
}

/* Only a rank of another job has an entry. */
em_peer *em_peer_add(em_net *net, em_peer_id id, const char *entry, size_t entry_size);

/* For a peer with no link, no dial and no message. */
void em_peer_free(em_peer *peer);

/* True if the end of its stream loses nothing, because one side has disconnected. */
bool em_peer_may_vanish(const em_peer *peer);

static inline em_peer *em_peer_get(em_net *net, em_peer_id id)
{
    em_peer *peer = em_peer_find(net, id);
    return peer ? peer : em_peer_add(net, id, "", 0);
}

#endif
