/* Down a binary tree of nodes, and from each node's leaders to their neighbours. The root leads the
 * first slice on its own node, and so with several slices its neighbours share the sealing. */
#include "mpi/coll/encrypted/phases/bundles.h"
#include "mpi/coll/encrypted/phases/slices.h"
#include "mpi/coll/encrypted/tuning/select.h"

static void write_buffer(em_pipeline *pipeline, const char *data, em_range range)
{
    em_pipeline_write_block(pipeline, pipeline->run->plan->received.first, 0, range, data);
}

/* `piece` is this rank's copy of the root's. */
static void lead_from(em_pipeline *pipeline, const char *piece)
{
    pipeline->packed = piece;
    pipeline->slice = em_own_slice(pipeline);
    pipeline->result = piece + (pipeline->slice.first - em_piece_of(pipeline).first);
}

static bool read_buffer(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    em_block buffer = plan->sent.first;
    em_range piece = em_piece_of(pipeline);
    char *data = em_is_packed(buffer) ? (char *)buffer.address + piece.first
                                      : em_pipeline_buffer(pipeline, piece.count);
    em_pipeline_read_block(pipeline, buffer, 0, piece, data);
    lead_from(pipeline, data);
    return true;
}

static bool share_piece(em_pipeline *pipeline)
{
    size_t size = em_piece_of(pipeline).count;
    char *room = em_pipeline_open(pipeline, EM_INPUT_TRANSFER, size);
    if (!room)
        return false;
    memcpy(room, pipeline->packed, size);
    em_pipeline_share(pipeline, EM_INPUT_TRANSFER,
                      (em_readers){.neighbours = em_all_neighbours(pipeline->channel.comm)});
    return true;
}

static bool find_piece(em_pipeline *pipeline)
{
    size_t size = em_piece_of(pipeline).count;
    const char *data =
        em_pipeline_read(pipeline, &pipeline->first, EM_INPUT_TRANSFER,
                         pipeline->run->plan->group.root_leader, size, (em_range){0, size});
    if (data)
        lead_from(pipeline, data);
    return data != NULL;
}

static bool keep_piece(em_pipeline *pipeline)
{
    write_buffer(pipeline, pipeline->packed, em_piece_of(pipeline));
    return true;
}

static bool collect_piece(em_pipeline *pipeline)
{
    return em_collect_slices(pipeline, write_buffer, true);
}

static void plan_for_root(em_plan *plan)
{
    bool shares = plan->comm->local_size > 1;
    em_plan_add_ordered(plan, read_buffer);
    /* Other nodes are served first, unless neighbours are to help with that. */
    if (shares && plan->slices > 1)
        em_plan_add(plan, share_piece);
    if (plan->comm->nodes > 1)
        em_plan_add(plan, em_exchange_result);
    if (shares && plan->slices == 1)
        em_plan_add(plan, share_piece);
}

static void plan_beside_root(em_plan *plan)
{
    em_plan_add(plan, find_piece);
    if (plan->comm->nodes > 1 && plan->own_slice >= 0)
        em_plan_add(plan, em_exchange_result);
    em_plan_add_ordered(plan, keep_piece);
}

static void plan_for_other_node(em_plan *plan)
{
    bool shares = plan->comm->local_size > 1;
    if (plan->own_slice >= 0) {
        plan->result_place = shares                           ? EM_IN_TRANSFER
                             : em_is_packed(plan->sent.first) ? EM_IN_OUTPUT
                                                              : EM_IN_SCRATCH;
        em_plan_add(plan, em_combine_slice);
        em_plan_add(plan, em_exchange_result);
        if (shares)
            em_plan_add_among(plan, em_share_result, em_all_neighbours(plan->comm));
    }
    em_plan_add_ordered(plan, collect_piece);
}

int em_build_bcast(em_plan *plan, const em_arguments *call)
{
    const em_comm *comm = plan->comm;
    plan->sent = plan->received = em_one_block(call->buffer, call->count, call->datatype);
    em_block buffer = plan->sent.first;
    em_algorithm_id algorithm;
    int error = em_select(plan, EM_BCAST_FAMILY, buffer.size, &algorithm);
    if (error)
        return error;
    if (algorithm == EM_SINGLE_COPY) {
        plan->source = call->root;
        plan->is_in_place = true;
        *(comm->rank == call->root ? &plan->received : &plan->sent) = (em_blocks){0};
        em_plan_deliveries(plan, em_limits_of(algorithm), buffer.size);
        return 0;
    }
    em_plan_own_operands(plan, buffer.address, buffer.size, em_plain_element(1, NULL));
    em_grouping grouping = comm->nodes == 1 ? EM_ONE_LEADER : em_algorithms[algorithm].grouping;
    em_plan_slices(plan, &(em_method){grouping, em_pattern_tree_down, NULL}, call->root);
    if (comm->rank == call->root)
        plan_for_root(plan);
    else if (em_is_remote(comm, call->root))
        plan_for_other_node(plan);
    else
        plan_beside_root(plan);
    return 0;
}
