/* Through each node's leaders, and then up a binary tree of nodes. The tree does not keep the
 * ranks' order, so an operation that needs it runs as an allreduce that only the root keeps. */
#include "mpi/coll/encrypted/phases/reduction.h"
#include "mpi/coll/encrypted/tuning/select.h"

int em_build_reduce(em_plan *plan, const em_arguments *call)
{
    em_plan_operands(plan, call, (size_t)call->count);
    if (plan->comm->rank != call->root)
        plan->output.bytes.count = 0;
    em_algorithm_id algorithm;
    int error = em_select(plan, EM_REDUCE_FAMILY, plan->input.bytes.count, &algorithm);
    if (error)
        return error;
    em_method method = {em_algorithms[algorithm].grouping, em_pattern_tree_up, NULL};
    if (plan->input.element.op == EM_OP_USER_NON_COMMUTATIVE)
        method = em_method_in_rank_order(plan, algorithm == EM_SL_TREE ? EM_SL_RD : EM_ML_RS);
    em_plan_reduction(plan, &method, call->root);
    return 0;
}
