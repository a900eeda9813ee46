/* Down a binary tree of nodes, and from each node's leader to its neighbours. The root leads its
 * own node. */
#include "mpi/coll/encrypted/engine/plan.h"

static void lead(em_plan *plan, bool is_root)
{
    const em_comm *comm = plan->comm;
    bool shares = comm->local_size > 1;
    plan->result_place = shares ? EM_IN_TRANSFER : is_root ? EM_IN_SCRATCH : EM_IN_OUTPUT;
    em_plan_add(plan,
                (em_phase){EM_COMBINE, {comm->local_index, is_root}, plan->input.bytes, NULL});
    if (comm->nodes > 1)
        em_plan_add(plan, (em_phase){.kind = EM_EXCHANGE, .pattern = em_pattern_tree_down});
    if (shares)
        em_plan_add(plan,
                    (em_phase){.kind = EM_SHARE_RESULT, .neighbours = em_all_neighbours(comm)});
    if (shares && !is_root)
        em_plan_add(plan, (em_phase){.kind = EM_KEEP_RESULT});
}

int em_build_bcast(em_plan *plan, const em_arguments *call)
{
    bool is_root = plan->comm->rank == call->root;
    em_buffer_init(&plan->input, call->buffer, (size_t)call->count, call->datatype, EM_NO_HANDLE);
    plan->output = plan->input;
    /* Pieces are cut anywhere, even within an element. */
    (is_root ? &plan->input : &plan->output)->is_copied = !plan->input.element.is_dense;
    em_plan_layout(plan, &(em_method){EM_ONE_LEADER, em_pattern_tree_down, NULL}, call->root,
                   plan->input.bytes.count);
    if (plan->own_slice == 0)
        lead(plan, is_root);
    else
        em_plan_add(plan, (em_phase){.kind = EM_COLLECT_RESULTS, .block = plan->input.bytes});
    return 0;
}
