/* Scan and exscan. A prefix is the total of the ranks up to some point. */
#include "mpi/coll/encrypted/phases/slices.h"
#include "mpi/coll/encrypted/tuning/select.h"

static void keep(em_pipeline *pipeline, const char *prefix)
{
    if (prefix)
        em_write_output(pipeline, prefix, em_piece_of(pipeline));
}

/* The chain: each rank adds its input to the prefix that the rank before it hands on. The state is
 * that prefix, and the result is the one that includes this rank. */

static bool take_prefix(em_pipeline *pipeline)
{
    const em_comm *comm = pipeline->channel.comm;
    size_t size = em_piece_of(pipeline).count;
    if (!em_is_remote(comm, comm->rank - 1)) {
        pipeline->state =
            (char *)em_pipeline_read(pipeline, &pipeline->first, EM_RESULT_TRANSFER,
                                     comm->local_index - 1, size, (em_range){0, size});
        return pipeline->state != NULL;
    }
    if (!pipeline->state) {
        pipeline->state = em_pipeline_buffer(pipeline, size);
        pipeline->received =
            em_receive(&pipeline->channel, comm->rank - 1, em_bytes(pipeline->state, size));
        em_count(comm->process, EM_STEPS, 1);
    }
    return em_message_is_done(&pipeline->channel, &pipeline->received);
}

static bool add_own_input(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_comm *comm = plan->comm;
    em_range piece = em_piece_of(pipeline);
    if (!(pipeline->target = em_find_target(pipeline, piece)))
        return false;
    pipeline->result = em_own_input(pipeline);
    if (pipeline->state) {
        em_combine(&plan->input.element, pipeline->state, pipeline->result, pipeline->target,
                   piece.count);
        pipeline->result = pipeline->target;
    }
    if (plan->result_place == EM_IN_TRANSFER) {
        if (!pipeline->state)
            memcpy(pipeline->target, pipeline->result, piece.count);
        em_pipeline_share(pipeline, EM_RESULT_TRANSFER,
                          (em_readers){.neighbours = em_one_neighbour(comm->local_index + 1)});
    } else if (comm->rank + 1 < comm->size) {
        pipeline->sent =
            em_send(&pipeline->channel, comm->rank + 1, em_bytes(pipeline->result, piece.count));
        em_count(comm->process, EM_STEPS, 1);
    }
    return true;
}

static bool keep_with_own(em_pipeline *pipeline)
{
    keep(pipeline, pipeline->result);
    return true;
}

static bool keep_without_own(em_pipeline *pipeline)
{
    keep(pipeline, pipeline->state);
    return true;
}

static void plan_chain(em_plan *plan, bool includes_own)
{
    const em_comm *comm = plan->comm;
    bool is_last = comm->rank + 1 == comm->size;
    em_plan_slices(plan, &(em_method){EM_ONE_LEADER, NULL, NULL}, EM_EVERY_RANK);
    /* MPICH's scans give a user's function the whole buffer, and one of its tests counts on it. */
    if (em_is_user_op(plan->input.element.op)) {
        em_plan_cut(plan, plan->longest_block, EM_SLOT_BYTES, 1);
        em_plan_find_unit(plan, false);
    }
    plan->result_place = !is_last && !em_is_remote(comm, comm->rank + 1) ? EM_IN_TRANSFER
                         : includes_own && plan->output.element.is_dense ? EM_IN_OUTPUT
                                                                         : EM_IN_SCRATCH;
    if (comm->rank > 0)
        em_plan_add(plan, take_prefix);
    if (includes_own || !is_last)
        em_plan_add(plan, add_own_input);
    em_plan_add(plan, includes_own ? keep_with_own : keep_without_own);
}

/* With leaders: each finds the prefixes within its team, gets the total of the teams before it from
 * the other leaders, and adds that to them all. A team is a node, or if nodes' ranks are not
 * consecutive, one rank. The state has room for that total and then for each member's prefix. */

static em_neighbours team_of(const em_plan *plan)
{
    return plan->group.slice < 0 ? em_one_neighbour(plan->comm->local_index)
                                 : em_all_neighbours(plan->comm);
}

static bool find_prefixes(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    em_neighbours team = team_of(plan);
    size_t size = em_piece_of(pipeline).count, room = ((size_t)team.count + 1) * size;
    if (!pipeline->state) {
        pipeline->state = team.count > 1 ? em_pipeline_open(pipeline, EM_RESULT_TRANSFER, room)
                                         : em_pipeline_buffer(pipeline, room);
        if (!pipeline->state)
            return false;
        memcpy((char *)pipeline->state + size, em_own_input(pipeline), size);
        pipeline->cursor = 1;
    }
    for (; pipeline->cursor < team.count; pipeline->cursor++) {
        const char *input = em_pipeline_read(pipeline, &pipeline->latest, EM_INPUT_TRANSFER,
                                             pipeline->cursor, size, (em_range){0, size});
        if (!input)
            return false;
        char *before = (char *)pipeline->state + (size_t)pipeline->cursor * size;
        em_combine(&plan->input.element, before, input, before + size, size);
        em_pipeline_end_reading(pipeline, &pipeline->latest);
    }
    pipeline->slice = em_piece_of(pipeline);
    pipeline->target = pipeline->state;
    pipeline->result = pipeline->target + room - size;
    return true;
}

/* What member `index` needs: the prefixes without it and with it. */
static em_range both_prefixes(const void *size, int index)
{
    return (em_range){(size_t)index * *(const size_t *)size, 2 * *(const size_t *)size};
}

static bool share_prefixes(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    em_neighbours team = team_of(plan);
    size_t size = pipeline->slice.count;
    char *total = pipeline->target;
    for (int i = 1; plan->group.me > 0 && i <= team.count; i++) {
        char *prefix = total + (size_t)i * size;
        em_combine(&plan->input.element, total, prefix, prefix, size);
    }
    if (team.count > 1)
        em_pipeline_share(pipeline, EM_RESULT_TRANSFER, (em_readers){team, both_prefixes, &size});
    pipeline->state = plan->group.me > 0 ? total : NULL;
    pipeline->result = total + size;
    return true;
}

static bool take_prefixes(em_pipeline *pipeline)
{
    const em_comm *comm = pipeline->channel.comm;
    size_t size = em_piece_of(pipeline).count;
    const char *both = em_pipeline_read(pipeline, &pipeline->first, EM_RESULT_TRANSFER, 0,
                                        ((size_t)comm->local_size + 1) * size,
                                        both_prefixes(&size, comm->local_index));
    if (!both)
        return false;
    pipeline->state = (char *)both;
    pipeline->result = both + size;
    return true;
}

static void plan_leaders(em_plan *plan, bool includes_own)
{
    const em_comm *comm = plan->comm;
    em_grouping grouping = comm->has_nodes_in_rank_order ? EM_ONE_LEADER : EM_ALL_RANKS;
    em_plan_slices(plan, &(em_method){grouping, em_pattern_prefix, NULL}, EM_EVERY_RANK);
    em_plan_cut(plan, plan->longest_block, plan->piece_size, comm->most_on_a_node + 1);
    em_plan_find_unit(plan, false);
    if (plan->own_slice == 0) {
        em_plan_add(plan, find_prefixes);
        em_plan_add(plan, em_exchange_result);
        em_plan_add(plan, share_prefixes);
    } else {
        em_plan_add_among(plan, em_share_input, em_one_neighbour(0));
        em_plan_add(plan, take_prefixes);
    }
    em_plan_add(plan, includes_own ? keep_with_own : keep_without_own);
}

static int build(em_plan *plan, const em_arguments *call, bool includes_own)
{
    em_plan_operands(plan, call, (size_t)call->count);
    em_algorithm_id algorithm;
    int error = em_select(plan, EM_SCAN_FAMILY, plan->input.bytes.count, &algorithm);
    if (!error)
        (algorithm == EM_CHAIN ? plan_chain : plan_leaders)(plan, includes_own);
    return error;
}

int em_build_scan(em_plan *plan, const em_arguments *call)
{
    return build(plan, call, true);
}

int em_build_exscan(em_plan *plan, const em_arguments *call)
{
    return build(plan, call, false);
}
