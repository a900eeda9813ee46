/* Carries out a pattern over a group, a step at a time and without ever blocking. */
#ifndef EM_COLL_EXCHANGE_H
#define EM_COLL_EXCHANGE_H

#include "mpi/coll/encrypted/element.h"
#include "mpi/coll/encrypted/message.h"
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

/* What to exchange. All of it must last until the exchange is done. */
typedef struct {
    em_pattern *pattern;
    const em_element *element; /* its size, and how to combine it */
    size_t count;
    const void *input;
    void *output;      /* may be `input` */
    bool is_concealed; /* already sealed or masked: authenticate it, but do not encrypt it again */
} em_round;

typedef struct {
    em_round round;
    const em_group *group;
    em_channel *channel;
    /* What this member has so far: the input until something arrives, and then the output. */
    const char *held;
    int index;
    em_step step;
    em_message sent, received;
    char *scratch;
} em_exchange;

void em_exchange_start(em_exchange *exchange, const em_round *round, const em_group *group,
                       em_channel *channel);

/* Takes every step that it can, and sets `moved` if it took any. True when there are no more. */
bool em_exchange_advance(em_exchange *exchange, bool *moved);

#endif
