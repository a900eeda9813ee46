/* Reduce, reduce-scatter, bcast and barrier, each as an allreduce with a part left out. */
#include <mpidimpl.h>

#include "mpi/coll/encrypted/hooks.h"
#include "mpi/coll/encrypted/operation.h"
#include "mpi/coll/encrypted/scratch.h"

/* Up to these, one leader, and then the fewest steps, cost least. */
#define ONE_LEADER_BYTES ((size_t)64 << 10)
#define DOUBLING_BYTES ((size_t)32 << 10)
/* On a single node, up to this many ranks all read each other, which saves a hand-over. */
#define FEW_RANKS 4
/* From this size, MPICH's in-place reduce-scatter also leaves its result at the rank's own block.
 * Programs depend on both sides of that: one of MPICH's tests on the copy, and mpi4py's on none. */
#define STOCK_PAIRWISE_BYTES ((size_t)512 << 10)

static size_t total_bytes(const em_operation *operation)
{
    return operation->count * operation->element.size;
}

static em_grouping grouping_for(const em_operation *operation)
{
    if (!operation->comm->has_nodes_in_rank_order && !MPIR_Op_is_commutative(operation->element.op))
        return EM_ALL_RANKS;
    return total_bytes(operation) <= ONE_LEADER_BYTES ? EM_ONE_LEADER : EM_SLICE_LEADERS;
}

/* For a result that every node needs. Both patterns keep rank order. */
static em_pattern *pattern_for(const em_operation *operation)
{
    return total_bytes(operation) <= DOUBLING_BYTES ? em_pattern_doubling : em_pattern_halving;
}

static int run_for_everyone(em_operation *operation)
{
    em_grouping grouping = grouping_for(operation);
    bool all_read_all = grouping == EM_ONE_LEADER && operation->comm->nodes == 1 &&
                        operation->comm->local_size <= FEW_RANKS;
    em_operation_plan(operation, grouping,
                      all_read_all ? em_pattern_gather : pattern_for(operation), &em_stage_each_hop,
                      -1);
    return em_operation_run(operation);
}

static int local_index_of_root(const em_operation *operation)
{
    const em_group *group = &operation->group;
    return group->root == group->me ? group->root_leader : EM_NO_ONE;
}

int em_mpi_reduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                  int root, MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    em_comm *state = em_comm_of(comm);
    if (!state)
        return MPIR_Reduce(sendbuf, recvbuf, count, type, op, root, comm, errflag);
    em_operation operation;
    em_operation_init(&operation, state, sendbuf, recvbuf, (size_t)count, type, op);
    em_grouping grouping = grouping_for(&operation);
    /* Of two ranks, one copies while the other adds. */
    if (grouping == EM_SLICE_LEADERS && state->most_on_a_node <= 2)
        grouping = EM_ONE_LEADER;
    em_operation_plan(&operation, grouping,
                      MPIR_Op_is_commutative(op) ? em_pattern_tree_up : pattern_for(&operation),
                      &em_stage_each_hop, root);
    operation.taker = local_index_of_root(&operation);
    return em_operation_run(&operation);
}

/* Two ranks on a node gain nothing from sharing the work, and each needs only its own part. */
static int scatter_between_two(const em_operation *whole)
{
    em_range kept = whole->kept;
    const em_element *element = &whole->element;
    MPIR_Comm *comm = whole->comm->mpi;
    MPI_Aint cut = (MPI_Aint)(comm->rank == 0 ? kept.count : kept.first);
    int first_error = em_mpi_reduce(whole->input, whole->output, cut, element->type, element->op, 0,
                                    comm, MPIR_ERR_NONE);
    int mpi_errno = em_mpi_reduce(MPIR_get_contig_ptr(whole->input, cut * element->extent),
                                  whole->output, (MPI_Aint)whole->count - cut, element->type,
                                  element->op, 1, comm, MPIR_ERR_NONE);
    return first_error != MPI_SUCCESS ? first_error : mpi_errno;
}

/* With one rank to a node nothing is shared, and MPICH sends half as much. */
static bool engine_scatters(const em_comm *state)
{
    return state && state->most_on_a_node > 1;
}

/* `counts` is NULL if all ranks keep as many, which is only for the engine. */
static int scatter_apart(em_operation *operation, const MPI_Aint counts[], MPIR_Errflag_t errflag)
{
    MPIR_Comm *comm = operation->comm->mpi;
    if (!engine_scatters(operation->comm))
        return MPIR_Reduce_scatter(operation->input, operation->output, counts,
                                   operation->element.type, operation->element.op, comm, errflag);
    if (comm->local_size == 2 && total_bytes(operation) > ONE_LEADER_BYTES)
        return scatter_between_two(operation);
    return run_for_everyone(operation);
}

/* In place, the result would land on input that is still needed. It goes to scratch first, which
 * other ranks cannot tell: they need not be in place too. */
static int scatter(em_operation *operation, const MPI_Aint counts[], MPIR_Errflag_t errflag)
{
    void *buffer = operation->output, *scratch;
    if (operation->input != buffer || operation->kept.count == 0)
        return scatter_apart(operation, counts, errflag);
    MPI_Aint count = (MPI_Aint)operation->kept.count;
    MPI_Datatype type = operation->element.type;
    operation->output = em_element_scratch(&operation->element, (size_t)count, &scratch);
    int mpi_errno = scatter_apart(operation, counts, errflag);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Localcopy(operation->output, count, type, buffer, count, type);
    em_scratch_return(scratch);
    return mpi_errno;
}

int em_mpi_reduce_scatter(const void *sendbuf, void *recvbuf, const MPI_Aint counts[],
                          MPI_Datatype type, MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    em_comm *state = em_comm_of(comm);
    if (!state)
        return MPIR_Reduce_scatter(sendbuf, recvbuf, counts, type, op, comm, errflag);
    size_t total = 0, first = 0;
    for (int rank = 0; rank < comm->local_size; rank++) {
        first = rank == comm->rank ? total : first;
        total += (size_t)counts[rank];
    }
    em_operation operation;
    em_operation_init(&operation, state, sendbuf, recvbuf, total, type, op);
    operation.kept = (em_range){first, (size_t)counts[comm->rank]};
    return scatter(&operation, counts, errflag);
}

int em_mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Aint count,
                                MPI_Datatype type, MPI_Op op, MPIR_Comm *comm,
                                MPIR_Errflag_t errflag)
{
    em_comm *state = em_comm_of(comm);
    if (!engine_scatters(state))
        return MPIR_Reduce_scatter_block(sendbuf, recvbuf, count, type, op, comm, errflag);
    size_t total = (size_t)count * (size_t)comm->local_size;
    em_operation operation;
    em_operation_init(&operation, state, sendbuf, recvbuf, total, type, op);
    operation.kept = em_range_part(total, comm->local_size, comm->rank);
    int mpi_errno = scatter(&operation, NULL, errflag);
    if (mpi_errno != MPI_SUCCESS || sendbuf != MPI_IN_PLACE || comm->rank == 0 ||
        total_bytes(&operation) < STOCK_PAIRWISE_BYTES || !MPIR_Op_is_commutative(op))
        return mpi_errno;
    void *own = MPIR_get_contig_ptr(recvbuf, count * comm->rank * operation.element.extent);
    return MPIR_Localcopy(recvbuf, count, type, own, count, type);
}

static int bcast_bytes(em_comm *comm, void *bytes, size_t size, int root)
{
    em_operation operation;
    em_operation_init(&operation, comm, MPI_IN_PLACE, bytes, size, MPI_BYTE, MPI_BOR);
    em_operation_plan(&operation, EM_ONE_LEADER, em_pattern_tree_down, &em_stage_each_hop, root);
    operation.giver = local_index_of_root(&operation);
    /* The root's buffer may be read-only. */
    if (comm->mpi->rank == root) {
        operation.kept.count = 0;
        operation.taker = comm->local_size == 1 ? EM_NO_ONE : EM_EVERYONE;
    }
    return em_operation_run(&operation);
}

/* Ranks may describe the same bytes with different types, so pieces are cut in bytes. */
int em_mpi_bcast(void *buffer, MPI_Aint count, MPI_Datatype type, int root, MPIR_Comm *comm,
                 MPIR_Errflag_t errflag)
{
    em_comm *state = em_comm_of(comm);
    if (!state)
        return MPIR_Bcast(buffer, count, type, root, comm, errflag);
    em_element element;
    em_element_init(&element, type, MPI_OP_NULL);
    size_t size = (size_t)count * element.size;
    /* Like a count of 0, which the binding keeps from here, this must not count as a call. */
    if (size == 0)
        return MPI_SUCCESS;
    if (element.is_dense)
        return bcast_bytes(state, buffer, size, root);
    void *packed = em_scratch_take(size);
    if (comm->rank == root)
        em_element_pack(&element, buffer, 0, (size_t)count, packed);
    int mpi_errno = bcast_bytes(state, packed, size, root);
    if (comm->rank != root && mpi_errno == MPI_SUCCESS)
        em_element_unpack(&element, packed, (size_t)count, buffer, 0);
    em_scratch_return(packed);
    return mpi_errno;
}

int em_mpi_barrier(MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    em_comm *state = em_comm_of(comm);
    if (!state)
        return MPIR_Barrier(comm, errflag);
    char token = 0;
    em_operation operation;
    em_operation_init(&operation, state, MPI_IN_PLACE, &token, 1, MPI_BYTE, MPI_BOR);
    return run_for_everyone(&operation);
}
