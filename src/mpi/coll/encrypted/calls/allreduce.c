/* docs/algorithms.md has the algorithms and their costs. */
#include "mpi/coll/encrypted/phases/reduction.h"
#include "mpi/coll/encrypted/tuning/select.h"

int em_build_allreduce(em_plan *plan, const em_arguments *call)
{
    em_method method;
    em_plan_operands(plan, call, (size_t)call->count);
    int error = em_select_for_allreduce(plan, &method);
    if (!error)
        em_plan_reduction(plan, &method, EM_EVERY_RANK);
    return error;
}
