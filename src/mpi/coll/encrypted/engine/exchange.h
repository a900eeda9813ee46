/* Carries out a pattern over a group, a step at a time and without ever waiting. */
#ifndef EM_COLL_EXCHANGE_H
#define EM_COLL_EXCHANGE_H

#include "mpi/coll/encrypted/engine/message.h"
#include "mpi/coll/encrypted/patterns/pattern.h"

/* All ranks of a communicator, or the rank on each node that leads one slice. */
typedef struct {
    int size, me, root;
    int slice;       /* -1 for all ranks */
    int root_leader; /* the local index of the root, which leads slice 0 on its node */
} em_group;

/* The local index of the rank that leads `slice` on `node`. */
static inline int em_group_leader(const em_group *group, const em_comm *comm, int node, int slice)
{
    return node == group->root && group->root_leader
               ? (slice + group->root_leader) % em_comm_node_size(comm, node)
               : slice;
}

/* One pass of a pattern over `size` bytes. What it points at must last until the pass is done. */
typedef struct {
    em_pattern *pattern;
    const em_element *element; /* how to combine the bytes */
    size_t size, unit;         /* the pattern cuts them only at multiples of `unit` */
    const size_t *cuts; /* if set, unit i of the group's size lies from cuts[i] to the next */

    /* Either these, which the netmod seals for each hop, and which may be one buffer... */
    const void *input;
    void *output;
    /* ...or this, which is both input and output, and travels as it is. */
    em_concealed *concealed;
} em_round;

typedef struct {
    em_round round;
    const em_group *group;
    em_channel *channel;
    /* What this member has so far: the input until something arrives, and then the output. */
    const char *held;
    em_place place;
    int index;    /* of the next step, or -1 after the last */
    em_step step; /* in bytes */
    em_coll_message sent, received;
    char *scratch;
} em_exchange;

/* The caller has filled in `round`. */
void em_exchange_start(em_exchange *exchange, const em_group *group, em_channel *channel);

/* Takes every step that it can. True when there are no more. */
bool em_exchange_advance(em_exchange *exchange);

#endif
