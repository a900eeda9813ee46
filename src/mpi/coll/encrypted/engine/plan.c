#include "mpi/coll/encrypted/engine/plan.h"

#include <sys/param.h>

/* What a leader sends in one message, where the slot's size allows: two full packets. */
#define MESSAGE_BYTES ((size_t)120 << 10)
#define ONE_NODE_SLICE_BYTES ((size_t)32 << 10)

/* Up to this size, cutting a block gains less than agreeing where to cut it costs. */
#define UNCUT_BYTES 4096

static em_group group_of(const em_comm *comm, em_grouping grouping, int root)
{
    if (grouping == EM_ALL_RANKS)
        return (em_group){comm->size, comm->rank, root, -1, 0};
    em_group group = {comm->nodes, comm->node, -1, comm->local_index, 0};
    if (root == EM_NO_ROOT)
        return group;
    group.root = comm->node_of[root];
    group.root_leader = em_comm_local_index(comm, root);
    if (group.root == comm->node)
        group.slice = (group.slice + comm->local_size - group.root_leader) % comm->local_size;
    return group;
}

/* From what every rank knows, and so not from this node's own size. */
static size_t usual_piece_size(const em_plan *plan, em_pattern *pattern)
{
    if (plan->comm->process->piece_size)
        return plan->comm->process->piece_size;
    size_t slice = plan->group.size == 1 ? ONE_NODE_SLICE_BYTES : MESSAGE_BYTES;
    if (em_pattern_cuts(pattern))
        slice *= (size_t)plan->group.size;
    return MIN(slice * (size_t)plan->slices, EM_SLOT_BYTES);
}

/* A predefined operation has the same type on all ranks. A user's function may be given ints on one
 * rank and triples of them on another, and needs whole elements on each. */
static size_t unit_of(const em_plan *plan, em_pattern *pattern)
{
    const em_element *element = &plan->input.element;
    if (element->op == EM_OP_NONE)
        return 1;
    if (!em_is_user_op(element->op))
        return element->size;
    bool is_cut =
        plan->longest_block > plan->piece_size ||
        (plan->longest_block > UNCUT_BYTES && (plan->slices > 1 || em_pattern_cuts(pattern)));
    return is_cut ? EM_UNIT_TO_AGREE : plan->longest_block;
}

void em_plan_layout(em_plan *plan, const em_method *method, int root, size_t longest_block)
{
    plan->longest_block = longest_block;
    plan->group = group_of(plan->comm, method->grouping, root);
    plan->slices = method->grouping == EM_SLICE_LEADERS ? plan->comm->fewest_on_a_node : 1;
    plan->own_slice = plan->group.slice < plan->slices ? MAX(plan->group.slice, 0) : -1;
    plan->piece_size = usual_piece_size(plan, method->pattern);
    plan->protection = method->protection;
    if (plan->protection)
        plan->piece_size = plan->protection->piece_size(plan);
    plan->unit = unit_of(plan, method->pattern);
}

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
        em_plan_add(plan, (em_phase){.kind = EM_KEEP_RESULT});
}

/* Within a single node, each rank may combine everything itself. That saves sharing the result. */
static void reduce_without_leaders(em_plan *plan)
{
    em_neighbours all = em_all_neighbours(plan->comm);
    plan->own_slice = 0;
    /* A rank that works in place reads its own input back from the transfer. */
    plan->result_place = place_for_own_result(plan, 0);
    em_plan_add(plan, (em_phase){EM_SHARE_INPUT, all, plan->input.bytes, NULL});
    em_plan_add(plan, (em_phase){EM_COMBINE, all, plan->input.bytes, NULL});
    keep_result(plan);
}

static void reduce_among_all_ranks(em_plan *plan, em_pattern *pattern)
{
    em_neighbours self = em_one_neighbour(plan->comm->local_index);
    plan->result_place = place_for_own_result(plan, 0);
    em_plan_add(plan, (em_phase){EM_COMBINE, self, plan->input.bytes, NULL});
    em_plan_add(plan, (em_phase){.kind = EM_EXCHANGE, .pattern = pattern});
    keep_result(plan);
}

/* `takers` are the neighbours that want the result. */
static void lead(em_plan *plan, em_pattern *pattern, em_neighbours takers)
{
    const em_comm *comm = plan->comm;
    bool shares = takers.count > 1 || (takers.count == 1 && takers.first != comm->local_index);
    plan->result_place = shares ? EM_IN_TRANSFER : place_for_own_result(plan, comm->local_index);
    em_plan_add(plan, (em_phase){EM_COMBINE, em_all_neighbours(comm), plan->input.bytes, NULL});
    if (comm->nodes > 1)
        em_plan_add(plan, (em_phase){.kind = EM_EXCHANGE, .pattern = pattern});
    if (shares)
        em_plan_add(plan, (em_phase){.kind = EM_SHARE_RESULT, .neighbours = takers});
    keep_result(plan);
}

static void reduce_through_leaders(em_plan *plan, em_pattern *pattern, int root)
{
    const em_comm *comm = plan->comm;
    bool has_other_leaders = plan->slices > 1 || plan->own_slice < 0;
    em_neighbours takers = em_all_neighbours(comm);
    if (root != EM_NO_ROOT)
        takers = (em_neighbours){plan->group.root_leader, plan->group.root == comm->node};
    if (has_other_leaders)
        em_plan_add(plan, (em_phase){.kind = EM_SHARE_SLICES, .block = plan->input.bytes});
    if (plan->own_slice >= 0)
        lead(plan, pattern, takers);
    if (has_other_leaders && (root == EM_NO_ROOT || root == comm->rank))
        em_plan_add(plan, (em_phase){.kind = EM_COLLECT_RESULTS, .block = plan->input.bytes});
}

void em_plan_reduction(em_plan *plan, const em_method *method, int root)
{
    em_plan_layout(plan, method, root, plan->input.bytes.count);
    if (method->grouping == EM_ALL_RANKS)
        reduce_among_all_ranks(plan, method->pattern);
    else if (plan->comm->nodes == 1 && method->pattern == em_pattern_gather)
        reduce_without_leaders(plan);
    else
        reduce_through_leaders(plan, method->pattern, root);
}
