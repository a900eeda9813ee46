/* An allreduce of one byte, whose result nobody keeps. */
#include "mpi/coll/encrypted/phases/reduction.h"
#include "mpi/coll/encrypted/tuning/select.h"

static void combine_nothing(const void *left, const void *right, void *out, size_t count)
{
    (void)left, (void)right, (void)count;
    *(char *)out = 0;
}

int em_build_barrier(em_plan *plan, const em_arguments *call)
{
    static char zero;
    (void)call;
    em_plan_own_operands(plan, &zero, 1, em_plain_element(1, combine_nothing));
    plan->output.bytes.count = 0;
    em_algorithm_id algorithm;
    int error = em_select(plan, EM_BARRIER_FAMILY, 1, &algorithm);
    if (error)
        return error;
    em_method method = em_method_in_rank_order(plan, algorithm);
    em_plan_reduction(plan, &method, EM_EVERY_RANK);
    return 0;
}
