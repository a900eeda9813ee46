/* Plans in which every rank helps its node with long blocks: it leads the blocks of the ranks that
 * have its own local index on other nodes.
 *
 * A piece is one cut of the blocks that pass between nodes at one distance. This node's own come
 * last. If another node has more ranks than this one, they take several pieces, called laps. Every
 * rank must know the size of every block. */
#ifndef EM_COLL_PAIRWISE_H
#define EM_COLL_PAIRWISE_H

#include "mpi/coll/encrypted/engine/pipeline.h"

/* Takes each rank's one sent block to the plan's destination: allgather, and gather. */
void em_plan_pairwise_gather(em_plan *plan);

/* Combines the blocks that the plan's sources have for each rank: reduce-scatter, and scatter. */
void em_plan_pairwise_scatter(em_plan *plan);

/* The rest is for those two. */

typedef struct {
    size_t cut;
    int distance, lap;
    int to, from; /* nodes */
} em_pairing;

static inline void em_plan_pairings(em_plan *plan, size_t longest_block, size_t usual, int per_slot)
{
    const em_comm *comm = plan->comm;
    em_plan_cut(plan, longest_block, usual, per_slot);
    plan->laps = (comm->most_on_a_node - 1) / comm->fewest_on_a_node + 1;
    plan->parts = (size_t)comm->nodes * (size_t)plan->laps;
    int root = em_plan_root(plan);
    if (root != EM_EVERY_RANK)
        plan->group.root_leader = em_comm_local_index(comm, root);
}

static inline em_pairing em_pairing_of(const em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_comm *comm = plan->comm;
    if (comm->nodes == 1)
        return (em_pairing){.cut = pipeline->piece};
    size_t part = pipeline->piece % plan->parts;
    int distance = (int)(part / (size_t)plan->laps + 1) % comm->nodes;
    return (em_pairing){pipeline->piece / plan->parts, distance, (int)(part % (size_t)plan->laps),
                        (comm->node + distance) % comm->nodes,
                        (comm->node + comm->nodes - distance) % comm->nodes};
}

/* The rank on `node` whose block the neighbour `leader` leads in this lap, or -1. */
static inline int em_rank_led_by(const em_comm *comm, int leader, int node, int lap)
{
    int index = lap * comm->local_size + leader;
    return index < em_comm_node_size(comm, node) ? comm->members[comm->node_start[node] + index]
                                                 : -1;
}

/* The rank on `node` that leads this rank's block in this lap, or -1. */
static inline int em_own_leader_on(const em_comm *comm, int node, int lap)
{
    int size = em_comm_node_size(comm, node);
    return comm->local_index / size == lap
               ? comm->members[comm->node_start[node] + comm->local_index % size]
               : -1;
}

/* The neighbours that are among `chosen`, which is the plan's source or destination. */
static inline em_neighbours em_chosen_neighbours(const em_plan *plan, int chosen)
{
    if (chosen == EM_EVERY_RANK)
        return em_all_neighbours(plan->comm);
    return (em_neighbours){plan->group.root_leader, !em_is_remote(plan->comm, chosen)};
}

static inline bool em_node_has(const em_comm *comm, int node, int chosen)
{
    return chosen == EM_EVERY_RANK || comm->node_of[chosen] == node;
}

#endif
