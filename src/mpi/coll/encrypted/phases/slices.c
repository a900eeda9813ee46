#include "mpi/coll/encrypted/phases/slices.h"

/* Slices are whole multiples of this where they can be, so a tiny piece has one leader. */
#define LINE_BYTES 64

/* Up to this size, cutting a piece gains less than agreeing where to cut it costs. */
#define UNCUT_BYTES 4096

static em_group group_of(const em_comm *comm, em_grouping grouping, int root)
{
    if (grouping == EM_ALL_RANKS)
        return (em_group){comm->size, comm->rank, root, -1, 0};
    em_group group = {comm->nodes, comm->node, -1, comm->local_index, 0};
    if (root == EM_EVERY_RANK)
        return group;
    group.root = comm->node_of[root];
    group.root_leader = em_comm_local_index(comm, root);
    if (group.root == comm->node)
        group.slice = (group.slice + comm->local_size - group.root_leader) % comm->local_size;
    return group;
}

void em_plan_slices(em_plan *plan, const em_method *method, int root)
{
    plan->group = group_of(plan->comm, method->grouping, root);
    plan->pattern = method->pattern;
    plan->slices = method->grouping == EM_SLICE_LEADERS ? plan->comm->fewest_on_a_node : 1;
    plan->own_slice = plan->group.slice < plan->slices ? MAX(plan->group.slice, 0) : -1;
    /* From what every rank knows, and so not from this node's own size. */
    size_t slice = plan->group.size == 1 ? EM_ONE_NODE_BYTES : EM_MESSAGE_BYTES;
    if (em_pattern_cuts(method->pattern))
        slice *= (size_t)plan->group.size;
    em_plan_cut(plan, plan->input.bytes.count, slice * (size_t)plan->slices, 1);
    plan->protection = method->protection;
    if (plan->protection)
        plan->piece_size = plan->protection->piece_size(plan);
    em_plan_find_unit(plan, plan->longest_block > UNCUT_BYTES &&
                                (plan->slices > 1 || em_pattern_cuts(method->pattern)));
}

typedef struct {
    size_t size, line, lines;
    int count;
} slicing;

static slicing slicing_of(const em_pipeline *pipeline, em_range piece)
{
    const em_run_state *run = pipeline->run;
    if (run->plan->slices == 1)
        return (slicing){.size = piece.count, .count = 1};
    size_t line = MAX(LINE_BYTES / run->unit, 1) * run->unit, lines = (piece.count - 1) / line + 1;
    return (slicing){piece.count, line, lines, (int)MIN((size_t)run->plan->slices, lines)};
}

/* A slice's bytes within its piece. A piece may have fewer slices than there are leaders. */
static em_range slice_of(const void *context, int index)
{
    const slicing *slices = context;
    if (index < 0 || index >= slices->count)
        return (em_range){slices->size, 0};
    if (slices->count == 1)
        return (em_range){0, slices->size};
    em_range lines = em_range_part(slices->lines, slices->count, index);
    size_t first = lines.first * slices->line;
    return (em_range){first, MIN(lines.count * slices->line, slices->size - first)};
}

em_range em_own_slice(const em_pipeline *pipeline)
{
    em_range piece = em_piece_of(pipeline);
    slicing slices = slicing_of(pipeline, piece);
    em_range slice = slice_of(&slices, pipeline->run->plan->own_slice);
    return (em_range){piece.first + slice.first, slice.count};
}

static int leader_of(const em_plan *plan, int slice)
{
    return em_group_leader(&plan->group, plan->comm, plan->comm->node, slice);
}

static void pack_input(em_pipeline *pipeline, em_range piece, char *packed)
{
    const em_buffer *input = &pipeline->run->plan->input;
    em_pack(&input->element, input->address, piece.first, piece.count, packed);
    pipeline->packed = packed;
}

const char *em_own_input(em_pipeline *pipeline)
{
    const em_buffer *input = &pipeline->run->plan->input;
    em_range piece = em_piece_of(pipeline);
    /* A shared copy is slow to read while neighbours read it too. In place it is the only safe one.
     */
    bool needs_copy = pipeline->packed && input->address == pipeline->run->output->address;
    if (input->element.is_dense && !needs_copy)
        return (const char *)input->address + piece.first;
    if (!pipeline->packed)
        pack_input(pipeline, piece, em_pipeline_buffer(pipeline, piece.count));
    return pipeline->packed;
}

void em_write_output(em_pipeline *pipeline, const char *data, em_range range)
{
    const em_buffer *output = pipeline->run->output;
    size_t first = MAX(range.first, output->bytes.first);
    size_t end = MIN(range.first + range.count, output->bytes.first + output->bytes.count);
    if (first < end)
        em_unpack(&output->element, data + (first - range.first), end - first, output->address,
                  first - output->bytes.first);
}

bool em_share_input(em_pipeline *pipeline)
{
    em_range piece = em_piece_of(pipeline);
    char *room = em_pipeline_open(pipeline, EM_INPUT_TRANSFER, piece.count);
    if (!room)
        return false;
    pack_input(pipeline, piece, room);
    em_pipeline_share(pipeline, EM_INPUT_TRANSFER,
                      (em_readers){.neighbours = pipeline->phase->neighbours});
    return true;
}

bool em_share_slices(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    em_range piece = em_piece_of(pipeline);
    slicing slices = slicing_of(pipeline, piece);
    em_range own = slice_of(&slices, plan->own_slice);
    if (own.count == piece.count)
        return true;
    char *room = em_pipeline_open(pipeline, EM_INPUT_TRANSFER, piece.count);
    if (!room)
        return false;
    if (plan->input.element.is_dense) {
        /* Nobody reads this rank's own slice from the transfer. */
        const char *bytes = (const char *)plan->input.address + piece.first;
        size_t after = own.first + own.count;
        memcpy(room, bytes, own.first);
        memcpy(room + after, bytes + after, piece.count - after);
    } else {
        pack_input(pipeline, piece, room);
    }
    em_pipeline_share(pipeline, EM_INPUT_TRANSFER,
                      (em_readers){{leader_of(plan, 0), slices.count}, slice_of, &slices});
    return true;
}

char *em_find_target(em_pipeline *pipeline, em_range slice)
{
    const em_buffer *output = pipeline->run->output;
    em_result_place place = pipeline->run->plan->result_place;
    size_t size = slice.count;
    if (place == EM_IN_TRANSFER)
        return em_pipeline_open(pipeline, EM_RESULT_TRANSFER, size);
    if (place == EM_IN_OUTPUT)
        return (char *)output->address + (slice.first - output->bytes.first);
    return size <= sizeof pipeline->small_target ? pipeline->small_target
                                                 : em_pipeline_buffer(pipeline, size);
}

bool em_combine_inputs(em_pipeline *pipeline, em_neighbours neighbours, size_t size, em_range part,
                       const char *own)
{
    const em_plan *plan = pipeline->run->plan;
    for (; pipeline->cursor < neighbours.count; pipeline->cursor++) {
        int neighbour = em_neighbour_at(plan->comm, neighbours, pipeline->cursor);
        const char *next = own;
        if (neighbour != plan->comm->local_index &&
            !(next = em_pipeline_read(pipeline,
                                      pipeline->cursor ? &pipeline->latest : &pipeline->first,
                                      EM_INPUT_TRANSFER, neighbour, size, part)))
            return false;
        if (pipeline->cursor == 0) {
            pipeline->result = next;
            continue;
        }
        if (part.count)
            em_combine(&plan->input.element, pipeline->result, next, pipeline->target, part.count);
        pipeline->result = pipeline->target;
        em_pipeline_end_reading(pipeline, &pipeline->first);
        em_pipeline_end_reading(pipeline, &pipeline->latest);
    }
    return true;
}

bool em_combine_slice(em_pipeline *pipeline)
{
    if (!pipeline->target) {
        pipeline->slice = em_own_slice(pipeline);
        if (pipeline->slice.count == 0)
            return true;
        if (!(pipeline->result = pipeline->target = em_find_target(pipeline, pipeline->slice)))
            return false;
    }
    em_neighbours neighbours = pipeline->phase->neighbours;
    if (neighbours.count == 0)
        return true;
    em_range piece = em_piece_of(pipeline);
    em_range part = {pipeline->slice.first - piece.first, pipeline->slice.count};
    return em_combine_inputs(pipeline, neighbours, piece.count, part,
                             em_own_input(pipeline) + part.first);
}

/* Describes round `index` of the exchange. After the last, sets the result and returns false. */
static bool next_round(em_pipeline *pipeline, int index, em_round *round)
{
    const em_plan *plan = pipeline->run->plan;
    if (plan->protection) {
        if (plan->protection->next_round(pipeline, plan->pattern, index, round))
            return true;
        pipeline->result = pipeline->target;
    } else if (index == 0) {
        *round = (em_round){.pattern = plan->pattern,
                            .element = &plan->input.element,
                            .size = pipeline->slice.count,
                            .unit = pipeline->run->unit,
                            .input = pipeline->result,
                            .output = pipeline->target};
        return true;
    } else {
        pipeline->result = pipeline->exchange.held;
    }
    return false;
}

bool em_exchange_result(em_pipeline *pipeline)
{
    const em_protection *protection = pipeline->run->plan->protection;
    while (pipeline->slice.count) {
        if (pipeline->cursor > 0 && !em_exchange_advance(&pipeline->exchange))
            return false;
        if (protection && protection->is_ready_for &&
            !protection->is_ready_for(pipeline, pipeline->cursor))
            return false;
        if (!next_round(pipeline, pipeline->cursor++, &pipeline->exchange.round))
            break;
        em_exchange_start(&pipeline->exchange, &pipeline->run->plan->group, &pipeline->channel);
    }
    return true;
}

bool em_share_result(em_pipeline *pipeline)
{
    if (pipeline->slice.count == 0)
        return true;
    if (pipeline->result != pipeline->target)
        memcpy(pipeline->target, pipeline->result, pipeline->slice.count);
    em_pipeline_share(pipeline, EM_RESULT_TRANSFER,
                      (em_readers){.neighbours = pipeline->phase->neighbours});
    return true;
}

bool em_keep_result(em_pipeline *pipeline)
{
    em_write_output(pipeline, pipeline->result, pipeline->slice);
    return true;
}

bool em_collect_slices(em_pipeline *pipeline, em_result_writer *write, bool with_own)
{
    const em_plan *plan = pipeline->run->plan;
    em_range piece = em_piece_of(pipeline);
    slicing slices = slicing_of(pipeline, piece);
    for (; pipeline->cursor < slices.count; pipeline->cursor++) {
        if (pipeline->cursor == plan->own_slice) {
            if (with_own)
                write(pipeline, pipeline->result, pipeline->slice);
            continue;
        }
        em_range slice = slice_of(&slices, pipeline->cursor);
        const char *data = em_pipeline_read(pipeline, &pipeline->latest, EM_RESULT_TRANSFER,
                                            leader_of(plan, pipeline->cursor), slice.count,
                                            (em_range){0, slice.count});
        if (!data)
            return false;
        write(pipeline, data, (em_range){piece.first + slice.first, slice.count});
        em_pipeline_end_reading(pipeline, &pipeline->latest);
    }
    return true;
}

bool em_collect_results(em_pipeline *pipeline)
{
    return em_collect_slices(pipeline, em_write_output, false);
}
