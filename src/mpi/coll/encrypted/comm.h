/* What the collectives keep for a communicator: where its ranks are, and its group secret. */
#ifndef EM_COLL_COMM_H
#define EM_COLL_COMM_H

#include <mpidimpl.h>
#include <stdatomic.h>

#include "crypto/secret.h"

/* Operations that all ranks make in one order. Blocking and nonblocking ones are apart, because
 * MPI-IO starts nonblocking ones from its polls, at moments that differ between ranks. */
typedef struct {
    uint64_t series; /* unlike a context id, never used again in this process */
    uint64_t call;   /* the latest one's number, which no other sequence has */
} em_sequence;

typedef struct em_comm {
    MPIR_Comm *mpi;
    em_sequence blocking, nonblocking;

    /* Nodes are numbered in the order of their lowest ranks. */
    int nodes, node;
    int fewest_on_a_node, most_on_a_node;
    bool has_nodes_in_rank_order;
    int *members;    /* ranks, by node and then by rank */
    int *node_start; /* where each node begins in `members`, and the last one ends */

    /* The ranks on this node, in order. */
    int local_size, local_index;
    const int *local_ranks;
    int *board_places;

    /* NULL until an operation needs it; to be read only once it is ready. */
    uint8_t *secret;
    atomic_bool secret_is_ready;

    /* For a stage's own use. */
    void *stage_cache;
    void (*free_stage_cache)(void *cache);

    /* Nonblocking operations under way, and those that wait their turn. See background.c. */
    int running;
    struct em_operation *waiting;
} em_comm;

/* Made on first use, without communication. NULL for a communicator that the engine cannot serve.
 */
em_comm *em_comm_of(MPIR_Comm *comm);

/* A number that this process has not had before. */
uint64_t em_new_series(void);

/* Blocking operations have odd numbers, and nonblocking ones even. 0 shares the group secret. */
static inline uint64_t em_next_call(em_sequence *sequence)
{
    return sequence->call += 2;
}

static inline int em_comm_node_of(const em_comm *comm, int rank)
{
    return comm->mpi->internode_table[rank];
}

static inline int em_comm_node_size(const em_comm *comm, int node)
{
    return comm->node_start[node + 1] - comm->node_start[node];
}

#endif
