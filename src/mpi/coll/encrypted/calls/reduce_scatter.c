/* An allreduce of which each rank keeps its own block. */
#include <sys/param.h>

#include "mpi/coll/encrypted/tuning/select.h"

/* From this size, MPICH's in-place reduce-scatter also leaves its result at the rank's own block.
 * Programs depend on both sides of that: one of MPICH's tests on the copy, and mpi4py's on none. */
#define STOCK_PAIRWISE_BYTES ((size_t)512 << 10)

/* Two ranks on a node gain nothing from sharing results: each combines only its own block. */
static void scatter_between_two(em_plan *plan)
{
    em_range own = plan->output.bytes;
    int rank = plan->comm->rank;
    em_range other = {rank == 0 ? own.count : 0, plan->input.bytes.count - own.count};
    em_plan_layout(plan, &(em_method){EM_ONE_LEADER, NULL, NULL}, EM_NO_ROOT,
                   MAX(own.count, other.count));
    plan->own_slice = 0;
    plan->result_place =
        plan->output.element.is_dense || plan->output.is_copied ? EM_IN_OUTPUT : EM_IN_SCRATCH;
    em_plan_add(plan, (em_phase){EM_SHARE_INPUT, em_one_neighbour(1 - rank), other, NULL});
    em_plan_add(plan, (em_phase){EM_COMBINE, em_all_neighbours(plan->comm), own, NULL});
    em_plan_add(plan, (em_phase){.kind = EM_KEEP_RESULT});
}

/* `own` is in elements. */
static int build(em_plan *plan, const em_arguments *call, size_t total, em_range own)
{
    em_plan_operands(plan, call, total);
    size_t size = plan->input.bytes.count, element_size = plan->input.element.size;
    /* With one rank to a node nothing is shared, and MPICH sends half as much. */
    if (plan->comm->most_on_a_node == 1 && size > 0)
        return EM_NOT_SERVED;
    plan->output.bytes = (em_range){own.first * element_size, own.count * element_size};
    /* In place, the result would replace input that is still needed. */
    plan->output.is_copied = call->sendbuf == EM_IN_PLACE && own.count > 0;
    if (plan->comm->size == 2 && size > EM_ONE_LEADER_BYTES) {
        scatter_between_two(plan);
    } else {
        em_method method = em_select_for_all_ranks(plan);
        em_plan_reduction(plan, &method, EM_NO_ROOT);
    }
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
    if (call->sendbuf == EM_IN_PLACE && plan->input.bytes.count >= STOCK_PAIRWISE_BYTES &&
        plan->input.element.op != EM_OP_USER_NON_COMMUTATIVE)
        plan->output_repeat_at = plan->output.bytes.first;
    return outcome;
}
