/* Pairwise, or as an allreduce of which each rank keeps its own block. */
#include "mpi/coll/encrypted/phases/pairwise.h"
#include "mpi/coll/encrypted/phases/reduction.h"
#include "mpi/coll/encrypted/tuning/select.h"

/* From this size, MPICH's in-place reduce-scatter also leaves its result at the rank's own block.
 * Programs depend on both sides of that: one of MPICH's tests on the copy, and mpi4py's on none. */
#define STOCK_PAIRWISE_BYTES ((size_t)512 << 10)

static void plan_pairwise(em_plan *plan, const em_arguments *call, size_t own_count)
{
    const void *input = plan->input.address;
    plan->sent = call->recvcounts ? em_blocks_placed(plan->comm->size, input, call->recvcounts,
                                                     NULL, call->datatype)
                                  : em_blocks_in_a_row(input, call->recvcount, call->datatype);
    plan->received = em_one_block(call->recvbuf, (ptrdiff_t)own_count, call->datatype);
    em_plan_pairwise_scatter(plan);
}

/* `own` is in elements. */
static int build(em_plan *plan, const em_arguments *call, size_t total, em_range own)
{
    em_plan_operands(plan, call, total);
    size_t element_size = plan->input.element.size;
    plan->output.bytes = (em_range){own.first * element_size, own.count * element_size};
    em_algorithm_id algorithm;
    int error = em_select(plan, EM_REDUCE_SCATTER_FAMILY,
                          plan->input.bytes.count / (size_t)plan->comm->size, &algorithm);
    if (error)
        return error;
    if (algorithm == EM_PAIRWISE && em_nodes_may_combine(plan)) {
        plan_pairwise(plan, call, own.count);
        return 0;
    }
    /* In place, the result would replace input that is still needed. */
    plan->has_output_copy = plan->is_in_place && own.count > 0;
    em_method method = em_method_in_rank_order(plan, algorithm == EM_PAIRWISE ? EM_RS : algorithm);
    em_plan_reduction(plan, &method, EM_EVERY_RANK);
    return 0;
}

int em_build_reduce_scatter(em_plan *plan, const em_arguments *call)
{
    size_t total = 0;
    em_range own = {0};
    for (int rank = 0; rank < plan->comm->size; rank++) {
        if (rank == plan->comm->rank)
            own = (em_range){total, (size_t)call->recvcounts[rank]};
        total += (size_t)call->recvcounts[rank];
    }
    return build(plan, call, total, own);
}

int em_build_reduce_scatter_block(em_plan *plan, const em_arguments *call)
{
    size_t count = (size_t)call->recvcount;
    int outcome = build(plan, call, count * (size_t)plan->comm->size,
                        (em_range){count * (size_t)plan->comm->rank, count});
    if (plan->is_in_place && plan->input.bytes.count >= STOCK_PAIRWISE_BYTES &&
        plan->input.element.op != EM_OP_USER_NON_COMMUTATIVE)
        plan->output_repeat_at = plan->output.bytes.first;
    return outcome;
}
