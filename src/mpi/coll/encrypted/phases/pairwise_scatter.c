/* A block's leader on each node combines that node's contributions, and sends them to the block's
 * owner, who combines the nodes' in their order.
 *
 * This needs no copy in place. The output's bytes hold input of the same cut or an earlier one, and
 * the last piece of a cut writes them. */
#include "mpi/coll/encrypted/phases/pairwise.h"

#include "mpi/coll/encrypted/phases/slices.h"

/* The run carries the totals of the nodes below this one, and of those above it. */
enum { BELOW, ABOVE };

typedef struct {
    const em_pipeline *pipeline;
    em_pairing pair;
    int leaders;
    size_t stride; /* of their parts in a transfer */
} sharing;

static sharing sharing_of(const em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_comm *comm = plan->comm;
    em_pairing pair = em_pairing_of(pipeline);
    int left = em_comm_node_size(comm, pair.to) - pair.lap * comm->local_size;
    bool has_sources = em_node_has(comm, comm->node, plan->source);
    return (sharing){pipeline, pair, has_sources ? MAX(MIN(left, comm->local_size), 0) : 0,
                     em_cut_of(pipeline, pair.cut, plan->longest_block).count};
}

static int owner_for(const sharing *share, int leader)
{
    return em_rank_led_by(share->pipeline->channel.comm, leader, share->pair.to, share->pair.lap);
}

static em_range part_for(const void *context, int leader)
{
    const sharing *share = context;
    em_block block = em_block_of(&share->pipeline->run->plan->sent, owner_for(share, leader));
    return (em_range){(size_t)leader * share->stride,
                      em_cut_of(share->pipeline, share->pair.cut, block.size).count};
}

static bool share_blocks(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    int me = plan->comm->local_index;
    sharing share = sharing_of(pipeline);
    if (share.leaders == 0)
        return true;
    char *room = NULL;
    if ((share.leaders > 1 || me > 0) &&
        !(room =
              em_pipeline_open(pipeline, EM_INPUT_TRANSFER, (size_t)share.leaders * share.stride)))
        return false;
    for (int leader = 0; leader < share.leaders; leader++) {
        int owner = owner_for(&share, leader);
        em_block block = em_block_of(&plan->sent, owner);
        em_range part = em_cut_of(pipeline, share.pair.cut, block.size);
        char *place = leader == me && em_is_packed(block)
                          ? em_displaced(block.address, (ptrdiff_t)part.first)
                      : room ? room + (size_t)leader * share.stride
                             : em_pipeline_buffer(pipeline, part.count);
        em_pipeline_read_block(pipeline, block, owner, part, place);
        if (leader == me)
            pipeline->packed = place;
    }
    if (room)
        em_pipeline_share(pipeline, EM_INPUT_TRANSFER,
                          (em_readers){{0, share.leaders}, part_for, &share});
    return true;
}

static bool arrives_in_place(const em_plan *plan)
{
    return plan->source != EM_EVERY_RANK && em_is_packed(plan->received.first);
}

/* The pipeline's state is where another node's total arrives. */
static bool expect_total(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    em_pairing pair = em_pairing_of(pipeline);
    em_block own = plan->received.first;
    em_range part = em_cut_of(pipeline, pair.cut, own.size);
    int leader = em_own_leader_on(plan->comm, pair.from, pair.lap);
    if (pair.distance == 0 || leader < 0 || part.count == 0 ||
        !em_node_has(plan->comm, pair.from, plan->source))
        return true;
    char *place = arrives_in_place(plan) ? (char *)own.address + part.first
                                         : (pipeline->state = em_scratch_take(part.count));
    pipeline->received = em_receive(&pipeline->channel, leader, em_bytes(place, part.count));
    return true;
}

static bool combine_and_send(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    int me = plan->comm->local_index;
    sharing share = sharing_of(pipeline);
    em_block own = plan->received.first;
    if (me >= share.leaders) {
        pipeline->result = NULL;
        return true;
    }
    em_range part = part_for(&share, me);
    if (!pipeline->target && plan->source == EM_EVERY_RANK) {
        bool is_output = share.pair.distance == 0 && em_is_packed(own) && !plan->is_in_place;
        size_t offset = em_cut_of(pipeline, share.pair.cut, own.size).first;
        pipeline->target = is_output && part.count ? (char *)own.address + offset
                                                   : em_pipeline_buffer(pipeline, part.count);
    }
    if (!em_combine_inputs(pipeline, em_chosen_neighbours(plan, plan->source),
                           (size_t)share.leaders * share.stride, part, pipeline->packed))
        return false;
    if (share.pair.distance > 0 && part.count) {
        pipeline->sent = em_send(&pipeline->channel, owner_for(&share, me),
                                 em_bytes(pipeline->result, part.count));
        em_count(plan->comm->process, EM_STEPS, 1);
    }
    return true;
}

/* Nodes' totals come in falling order, first those below this node and then those above it. */
static void add_arrival(em_pipeline *pipeline, em_pairing pair, size_t size)
{
    const em_plan *plan = pipeline->run->plan;
    char **total = &pipeline->run->carried[pair.from < plan->comm->node ? BELOW : ABOVE];
    if (!*total) {
        *total = pipeline->state;
        return;
    }
    em_combine(&plan->input.element, pipeline->state, *total, *total, size);
    em_scratch_return(pipeline->state);
}

static void write_result(em_pipeline *pipeline, em_range part)
{
    const em_plan *plan = pipeline->run->plan;
    char **totals = pipeline->run->carried;
    const char *operands[] = {totals[BELOW], pipeline->result, totals[ABOVE]}, *result = NULL;
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
        if (result && operands[i])
            em_combine(&plan->input.element, result, operands[i], pipeline->target, part.count);
        result = !operands[i] ? result : result ? pipeline->target : operands[i];
    }
    if (result)
        em_pipeline_write_block(pipeline, plan->received.first, 0, part, result);
    if (plan->output_repeat_at)
        em_pipeline_write_block(pipeline, em_block_of(&plan->sent, plan->comm->rank), 1, part,
                                result);
    em_scratch_return(totals[BELOW]);
    em_scratch_return(totals[ABOVE]);
    totals[BELOW] = totals[ABOVE] = NULL;
}

static bool accumulate(em_pipeline *pipeline)
{
    /* In place, what is being sent may be input that the result will replace. */
    if (!em_message_is_done(&pipeline->channel, &pipeline->sent) ||
        !em_message_is_done(&pipeline->channel, &pipeline->received))
        return false;
    em_pairing pair = em_pairing_of(pipeline);
    em_range part = em_cut_of(pipeline, pair.cut, pipeline->run->plan->received.first.size);
    if (pipeline->state)
        add_arrival(pipeline, pair, part.count);
    if (pair.distance == 0 && pair.lap == 0 && part.count)
        write_result(pipeline, part);
    return true;
}

void em_plan_pairwise_scatter(em_plan *plan)
{
    const em_comm *comm = plan->comm;
    em_plan_pairings(plan, em_blocks_longest(&plan->sent, comm->size),
                     comm->nodes == 1 ? EM_ONE_NODE_BYTES : EM_MESSAGE_BYTES, comm->most_on_a_node);
    if (plan->source == EM_EVERY_RANK)
        em_plan_find_unit(plan, false);
    if (comm->nodes > 1)
        em_plan_add(plan, expect_total);
    if (plan->source == EM_EVERY_RANK || plan->source == comm->rank)
        em_plan_add_ordered(plan, share_blocks);
    em_plan_add(plan, combine_and_send);
    em_plan_add_ordered(plan, accumulate);
}
