#include "mpi/coll/encrypted/engine/comm.h"

#include <string.h>
#include <sys/param.h>

#include "job/abort.h"

uint64_t em_new_series(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

/* A counting sort. */
static void sort_by_node(em_comm *comm)
{
    memset(comm->node_start, 0, ((size_t)comm->nodes + 1) * sizeof(int));
    for (int rank = 0; rank < comm->size; rank++)
        comm->node_start[comm->node_of[rank]]++;
    for (int node = 1; node <= comm->nodes; node++)
        comm->node_start[node] += comm->node_start[node - 1];
    comm->has_nodes_in_rank_order = true;
    for (int rank = comm->size - 1; rank >= 0; rank--) {
        int position = --comm->node_start[comm->node_of[rank]];
        comm->members[position] = rank;
        comm->has_nodes_in_rank_order &= position == rank;
    }
    comm->fewest_on_a_node = comm->size;
    for (int node = 0; node < comm->nodes; node++) {
        comm->fewest_on_a_node = MIN(comm->fewest_on_a_node, em_comm_node_size(comm, node));
        comm->most_on_a_node = MAX(comm->most_on_a_node, em_comm_node_size(comm, node));
    }
}

int em_comm_local_index(const em_comm *comm, int rank)
{
    const int *ranks = comm->members + comm->node_start[comm->node_of[rank]];
    int index = 0;
    while (ranks[index] != rank)
        index++;
    return index;
}

em_comm *em_comm_create(em_process *process, int size, int rank, const int *node_of)
{
    int nodes = 0, local_size = 0;
    for (int other = 0; other < size; other++) {
        nodes = MAX(nodes, node_of[other] + 1);
        local_size += node_of[other] == node_of[rank];
    }
    size_t numbers = 3 * (size_t)size + (size_t)nodes + 1 + (size_t)local_size;
    em_comm *comm = em_alloc(sizeof *comm + numbers * sizeof(int));
    *comm = (em_comm){.process = process,
                      .size = size,
                      .rank = rank,
                      .blocking = {em_new_series(), 1},
                      .nonblocking = {em_new_series(), 0},
                      .nodes = nodes,
                      .node = node_of[rank],
                      .local_size = local_size};
    comm->node_of = memcpy(comm + 1, node_of, (size_t)size * sizeof(int));
    comm->members = comm->node_of + size;
    comm->node_start = comm->members + size;
    comm->slot_owners = comm->node_start + nodes + 1;
    comm->bytes_ahead = memset(comm->slot_owners + local_size, 0, (size_t)size * sizeof(int));
    sort_by_node(comm);
    comm->local_ranks = comm->members + comm->node_start[comm->node];
    comm->local_index = em_comm_local_index(comm, rank);
    TAILQ_INIT(&comm->waiting);
    return comm;
}
