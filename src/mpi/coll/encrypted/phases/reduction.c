#include "mpi/coll/encrypted/phases/reduction.h"

#include "mpi/coll/encrypted/phases/slices.h"

/* `turn` is this rank's place in the order in which inputs are combined. */
static em_result_place place_for_own_result(const em_plan *plan, int turn)
{
    const em_buffer *output = &plan->output;
    bool holds_all = output->bytes.count == plan->input.bytes.count;
    /* In place, the first two inputs' result would replace this rank's input before its turn. */
    bool loses_input = output->address == plan->input.address && turn > 1;
    return holds_all && output->element.is_dense && !loses_input ? EM_IN_OUTPUT : EM_IN_SCRATCH;
}

static void keep_result(em_plan *plan)
{
    if (plan->output.bytes.count)
        em_plan_add(plan, em_keep_result);
}

/* Within a single node, each rank may combine everything itself. That saves sharing the result. */
static void reduce_without_leaders(em_plan *plan)
{
    em_neighbours all = em_all_neighbours(plan->comm);
    plan->own_slice = 0;
    /* A rank that works in place reads its own input back from the transfer. */
    plan->result_place = place_for_own_result(plan, 0);
    em_plan_add_among(plan, em_share_input, all);
    em_plan_add_among(plan, em_combine_slice, all);
    keep_result(plan);
}

static void reduce_among_all_ranks(em_plan *plan)
{
    em_neighbours self = em_one_neighbour(plan->comm->local_index);
    plan->result_place = place_for_own_result(plan, 0);
    em_plan_add_among(plan, em_combine_slice, self);
    em_plan_add(plan, em_exchange_result);
    keep_result(plan);
}

/* `takers` are the neighbours that want the result. */
static void lead(em_plan *plan, em_neighbours takers)
{
    const em_comm *comm = plan->comm;
    bool shares = takers.count > 1 || (takers.count == 1 && takers.first != comm->local_index);
    plan->result_place = shares ? EM_IN_TRANSFER : place_for_own_result(plan, comm->local_index);
    em_plan_add_among(plan, em_combine_slice, em_all_neighbours(comm));
    if (comm->nodes > 1)
        em_plan_add(plan, em_exchange_result);
    if (shares)
        em_plan_add_among(plan, em_share_result, takers);
    keep_result(plan);
}

static void reduce_through_leaders(em_plan *plan, int root)
{
    const em_comm *comm = plan->comm;
    bool has_other_leaders = plan->slices > 1 || plan->own_slice < 0;
    em_neighbours takers = em_all_neighbours(comm);
    if (root != EM_EVERY_RANK)
        takers = (em_neighbours){plan->group.root_leader, plan->group.root == comm->node};
    if (has_other_leaders)
        em_plan_add(plan, em_share_slices);
    if (plan->own_slice >= 0)
        lead(plan, takers);
    if (has_other_leaders && (root == EM_EVERY_RANK || root == comm->rank))
        em_plan_add(plan, em_collect_results);
}

void em_plan_reduction(em_plan *plan, const em_method *method, int root)
{
    em_plan_slices(plan, method, root);
    if (method->grouping == EM_ALL_RANKS)
        reduce_among_all_ranks(plan);
    else if (plan->comm->nodes == 1 && method->pattern == em_pattern_gather)
        reduce_without_leaders(plan);
    else
        reduce_through_leaders(plan, root);
}
