#include "mpi/coll/encrypted/comm.h"

#include "mpi/coll/encrypted/hooks.h"
#include "mpid/sealed/sealed.h"

uint64_t em_new_series(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

/* A counting sort. */
static void sort_by_node(em_comm *comm)
{
    int size = comm->mpi->local_size;
    for (int rank = 0; rank < size; rank++)
        comm->node_start[em_comm_node_of(comm, rank)]++;
    for (int node = 1; node <= comm->nodes; node++)
        comm->node_start[node] += comm->node_start[node - 1];
    comm->has_nodes_in_rank_order = true;
    for (int rank = size - 1; rank >= 0; rank--) {
        int position = --comm->node_start[em_comm_node_of(comm, rank)];
        comm->members[position] = rank;
        comm->has_nodes_in_rank_order &= position == rank;
    }
    comm->fewest_on_a_node = size;
    for (int node = 0; node < comm->nodes; node++) {
        comm->fewest_on_a_node = MPL_MIN(comm->fewest_on_a_node, em_comm_node_size(comm, node));
        comm->most_on_a_node = MPL_MAX(comm->most_on_a_node, em_comm_node_size(comm, node));
    }
}

static void find_neighbours(em_comm *comm)
{
    comm->node = em_comm_node_of(comm, comm->mpi->rank);
    comm->local_size = em_comm_node_size(comm, comm->node);
    comm->local_ranks = comm->members + comm->node_start[comm->node];
    comm->local_index = comm->mpi->intranode_table[comm->mpi->rank];
    for (int i = 0; i < comm->local_size; i++) {
        uint64_t world_rank;
        MPID_Comm_get_lpid(comm->mpi, comm->local_ranks[i], &world_rank, false);
        comm->board_places[i] = MPIR_Process.comm_world->intranode_table[world_rank];
    }
}

static em_comm *create(MPIR_Comm *mpi)
{
    int size = mpi->local_size, nodes = 0;
    for (int rank = 0; rank < size; rank++)
        nodes = MPL_MAX(nodes, mpi->internode_table[rank] + 1);
    size_t numbers = (size_t)size + (size_t)nodes + 1 + (size_t)MPIR_Process.local_size;
    em_comm *comm = MPL_calloc(1, sizeof *comm + numbers * sizeof(int), MPL_MEM_COMM);
    if (!comm)
        em_abort("out of memory for a communicator of %d ranks.", size);
    comm->mpi = mpi;
    comm->blocking = (em_sequence){em_new_series(), 1};
    comm->nonblocking = (em_sequence){em_new_series(), 0};
    comm->nodes = nodes;
    comm->members = (int *)(comm + 1);
    comm->node_start = comm->members + size;
    comm->board_places = comm->node_start + nodes + 1;
    sort_by_node(comm);
    find_neighbours(comm);
    return comm;
}

em_comm *em_comm_of(MPIR_Comm *comm)
{
    /* Thread communicators have ranks of their own, and stream ones have progress of their own. */
    if (comm->threadcomm || comm->stream_comm_type != MPIR_STREAM_COMM_NONE)
        return NULL;
    if (!comm->encrypted && comm->comm_kind == MPIR_COMM_KIND__INTRACOMM && comm->local_size > 1 &&
        comm->internode_table)
        comm->encrypted = create(comm);
    return comm->encrypted;
}

void em_comm_forget(MPIR_Comm *comm)
{
    em_comm *state = comm->encrypted;
    if (!state)
        return;
    if (state->stage_cache)
        state->free_stage_cache(state->stage_cache);
    em_secret_free(state->secret, EM_KEY_BYTES);
    MPL_free(state);
    comm->encrypted = NULL;
}
