/* Through each node's leaders, and then up a binary tree of nodes. */
#include "mpi/coll/encrypted/tuning/select.h"

int em_build_reduce(em_plan *plan, const em_arguments *call)
{
    em_plan_operands(plan, call, (size_t)call->count);
    if (plan->comm->rank != call->root)
        plan->output.bytes.count = 0;
    em_method method = em_select_for_root(plan);
    em_plan_reduction(plan, &method, call->root);
    return 0;
}
