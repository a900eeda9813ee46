/* Bundled, a node's leader gathers its neighbours' blocks, swaps them with the other leaders, and
 * shares the whole result. */
#include "mpi/coll/encrypted/phases/bundles.h"
#include "mpi/coll/encrypted/phases/pairwise.h"
#include "mpi/coll/encrypted/tuning/select.h"

#define LEADER 0

/* The result lies by node, from this one on, as em_pattern_gather leaves it. */
static int rank_in_place(const em_comm *comm, int place)
{
    int index = comm->node_start[comm->node] + place;
    return comm->members[index < comm->size ? index : index - comm->size];
}

static size_t size_in_place(const em_plan *plan, int place)
{
    return em_block_of(&plan->received, rank_in_place(plan->comm, place)).size;
}

static bool hand_to_leader(em_pipeline *pipeline)
{
    em_block own = pipeline->run->plan->sent.first;
    char *room = em_pipeline_open(pipeline, EM_INPUT_TRANSFER, own.size);
    if (!room)
        return false;
    em_block_pack(own, room, own.size);
    em_pipeline_share(pipeline, EM_INPUT_TRANSFER,
                      (em_readers){.neighbours = em_one_neighbour(LEADER)});
    return true;
}

/* The slice is what has been gathered. */
static bool gather_neighbours(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    if (!pipeline->target) {
        pipeline->target = plan->comm->local_size > 1
                               ? em_pipeline_open(pipeline, EM_RESULT_TRANSFER, plan->longest_block)
                               : em_pipeline_buffer(pipeline, plan->longest_block);
        if (!pipeline->target)
            return false;
        em_block_pack(plan->sent.first, pipeline->target, plan->sent.first.size);
        pipeline->slice.count = plan->sent.first.size;
        pipeline->cursor = LEADER + 1;
    }
    for (; pipeline->cursor < plan->comm->local_size; pipeline->cursor++) {
        size_t size = size_in_place(plan, pipeline->cursor);
        if (size == 0)
            continue;
        const char *block = em_pipeline_read(pipeline, &pipeline->latest, EM_INPUT_TRANSFER,
                                             pipeline->cursor, size, (em_range){0, size});
        if (!block)
            return false;
        memcpy(pipeline->target + pipeline->slice.count, block, size);
        pipeline->slice.count += size;
        em_pipeline_end_reading(pipeline, &pipeline->latest);
    }
    return true;
}

static const size_t *find_node_starts(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_comm *comm = plan->comm;
    size_t *starts = em_pipeline_buffer(pipeline, ((size_t)comm->nodes + 1) * sizeof *starts);
    starts[0] = 0;
    for (int i = 0, place = 0; i < comm->nodes; i++) {
        starts[i + 1] = starts[i];
        for (int left = em_comm_node_size(comm, (comm->node + i) % comm->nodes); left > 0; left--)
            starts[i + 1] += size_in_place(plan, place++);
    }
    return starts;
}

static bool swap_with_leaders(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    if (pipeline->cursor == 0) {
        pipeline->exchange.round = (em_round){.pattern = em_pattern_gather,
                                              .cuts = find_node_starts(pipeline),
                                              .input = pipeline->target,
                                              .output = pipeline->target};
        em_exchange_start(&pipeline->exchange, &plan->group, &pipeline->channel);
        pipeline->cursor++;
    }
    if (!em_exchange_advance(&pipeline->exchange))
        return false;
    if (plan->comm->local_size > 1)
        em_pipeline_share(pipeline, EM_RESULT_TRANSFER,
                          (em_readers){.neighbours = em_all_neighbours(plan->comm)});
    return true;
}

static bool unpack_result(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const char *next = pipeline->target;
    if (!next &&
        !(next = em_pipeline_read(pipeline, &pipeline->first, EM_RESULT_TRANSFER, LEADER,
                                  plan->longest_block, (em_range){0, plan->longest_block})))
        return false;
    for (int place = 0; place < plan->comm->size; place++) {
        em_block block = em_block_of(&plan->received, rank_in_place(plan->comm, place));
        em_block_unpack(block, next, block.size);
        next += block.size;
    }
    return true;
}

static void plan_bundled(em_plan *plan, size_t total)
{
    const em_comm *comm = plan->comm;
    plan->longest_block = plan->piece_size = total;
    plan->group = (em_group){comm->nodes, comm->node, -1, LEADER, 0};
    if (comm->local_index == LEADER) {
        em_plan_add(plan, gather_neighbours);
        em_plan_add(plan, swap_with_leaders);
    } else if (plan->sent.first.size) {
        em_plan_add(plan, hand_to_leader);
    }
    em_plan_add(plan, unpack_result);
}

/* `total` is the size of all the received blocks. */
static int build(em_plan *plan, const em_arguments *call, size_t total, size_t each)
{
    const em_comm *comm = plan->comm;
    em_block own = em_block_of(&plan->received, comm->rank);
    plan->is_in_place = call->sendbuf == EM_IN_PLACE;
    if (!plan->is_in_place)
        plan->sent = em_one_block(call->sendbuf, call->sendcount, call->sendtype);
    /* After an error the others still wait for a block, and the send buffer may be too short. */
    if (!plan->is_in_place && plan->sent.first.size != own.size)
        plan->error = em_runtime_size_error(plan->sent.first.size, own.size);
    if (plan->is_in_place || plan->error)
        plan->sent = em_blocks_alike(own);

    em_algorithm_id algorithm;
    int error = em_select(plan, EM_ALLGATHER_FAMILY, total / (size_t)comm->size, &algorithm);
    if (error || total == 0)
        return error;
    if (algorithm == EM_DIRECT || algorithm == EM_SINGLE_COPY)
        em_plan_deliveries(plan, em_limits_of(algorithm), each);
    else if (algorithm == EM_BUNDLED && comm->nodes > 1 && total <= EM_SLOT_BYTES)
        plan_bundled(plan, total);
    else
        em_plan_pairwise_gather(plan);
    return 0;
}

int em_build_allgather(em_plan *plan, const em_arguments *call)
{
    plan->received = em_blocks_in_a_row(call->recvbuf, call->recvcount, call->recvtype);
    size_t each = plan->received.first.size;
    return build(plan, call, each * (size_t)plan->comm->size, each);
}

int em_build_allgatherv(em_plan *plan, const em_arguments *call)
{
    int ranks = plan->comm->size;
    plan->received =
        em_blocks_placed(ranks, call->recvbuf, call->recvcounts, call->displs, call->recvtype);
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++)
        total += plan->received.each[rank].size;
    return build(plan, call, total, EM_SIZES_DIFFER);
}
