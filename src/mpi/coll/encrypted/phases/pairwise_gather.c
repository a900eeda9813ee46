/* A rank sends its block to its leader on each node, who shares it there. */
#include "mpi/coll/encrypted/phases/pairwise.h"

static bool is_destination(const em_plan *plan)
{
    return plan->destination == EM_EVERY_RANK || plan->destination == plan->comm->rank;
}

static void send_own_block(em_pipeline *pipeline, em_pairing pair)
{
    const em_plan *plan = pipeline->run->plan;
    em_block own = plan->sent.first;
    em_range part = em_cut_of(pipeline, pair.cut, own.size);
    int leader = em_own_leader_on(plan->comm, pair.to, pair.lap);
    if (leader < 0 || part.count == 0 || !em_node_has(plan->comm, pair.to, plan->destination))
        return;
    char *data = em_is_packed(own) ? (char *)own.address + part.first
                                   : em_pipeline_buffer(pipeline, part.count);
    em_pipeline_read_block(pipeline, own, pair.distance, part, data);
    pipeline->sent = em_send(&pipeline->channel, leader, em_bytes(data, part.count));
}

/* Sets the slice to the part of the block that this rank leads, and the target to room for it. */
static bool find_room(em_pipeline *pipeline, em_pairing pair, int source)
{
    const em_plan *plan = pipeline->run->plan;
    em_neighbours takers = em_chosen_neighbours(plan, plan->destination);
    pipeline->slice.count = 0;
    if (source < 0 || takers.count == 0)
        return true;
    em_block block = em_block_of(&plan->received, source);
    em_range part = pipeline->slice = em_cut_of(pipeline, pair.cut, block.size);
    if (part.count == 0)
        return true;
    if (takers.count > 1 || !is_destination(plan))
        pipeline->target = em_pipeline_open(pipeline, EM_RESULT_TRANSFER, part.count);
    else if (em_is_packed(block))
        pipeline->target = (char *)block.address + part.first;
    else
        pipeline->target = em_pipeline_buffer(pipeline, part.count);
    return pipeline->target != NULL;
}

static bool start_blocks(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    em_pairing pair = em_pairing_of(pipeline);
    int source = em_rank_led_by(plan->comm, plan->comm->local_index, pair.from, pair.lap);
    if (!find_room(pipeline, pair, source))
        return false;
    if (pair.distance == 0) {
        em_pipeline_read_block(pipeline, plan->sent.first, 0, pipeline->slice, pipeline->target);
        return true;
    }
    send_own_block(pipeline, pair);
    if (pipeline->slice.count)
        pipeline->received = em_receive(&pipeline->channel, source,
                                        em_bytes(pipeline->target, pipeline->slice.count));
    em_count(plan->comm->process, EM_STEPS, pipeline->sent.request || pipeline->received.request);
    return true;
}

static bool share_arrival(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    if (!em_message_is_done(&pipeline->channel, &pipeline->received))
        return false;
    if (pipeline->shared_result.data)
        em_pipeline_share(
            pipeline, EM_RESULT_TRANSFER,
            (em_readers){.neighbours = em_chosen_neighbours(plan, plan->destination)});
    return true;
}

/* Its own first, while the others may be on their way. */
static bool collect_blocks(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_comm *comm = plan->comm;
    em_pairing pair = em_pairing_of(pipeline);
    for (; pipeline->cursor < comm->local_size; pipeline->cursor++) {
        int leader = em_neighbour_at(comm, (em_neighbours){comm->local_index, comm->local_size},
                                     pipeline->cursor);
        int source = em_rank_led_by(comm, leader, pair.from, pair.lap);
        if (source < 0 || (source == comm->rank && plan->is_in_place))
            continue;
        em_block block = em_block_of(&plan->received, source);
        em_range part = em_cut_of(pipeline, pair.cut, block.size);
        const char *data = pipeline->target;
        if (part.count && leader != comm->local_index &&
            !(data = em_pipeline_read(pipeline, &pipeline->latest, EM_RESULT_TRANSFER, leader,
                                      part.count, (em_range){0, part.count})))
            return false;
        em_pipeline_write_block(pipeline, block, source, part, data);
        em_pipeline_end_reading(pipeline, &pipeline->latest);
    }
    return true;
}

void em_plan_pairwise_gather(em_plan *plan)
{
    em_plan_pairings(plan, em_blocks_longest(&plan->received, plan->comm->size),
                     plan->comm->nodes == 1 ? EM_ONE_NODE_BYTES : EM_MESSAGE_BYTES, 1);
    em_plan_add_ordered(plan, start_blocks);
    em_plan_add(plan, share_arrival);
    if (is_destination(plan))
        em_plan_add_ordered(plan, collect_blocks);
}
