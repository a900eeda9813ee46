/* A function for each kind of phase. Each returns false if it has to wait, and is called again. */
#include "mpi/coll/encrypted/engine/pipeline.h"

#include <string.h>
#include <sys/param.h>

#include "mpi/coll/encrypted/engine/scratch.h"

/* Slices are whole multiples of this where they can be, so a tiny piece has one leader. */
#define LINE_BYTES 64

enum { INPUT_TRANSFER, RESULT_TRANSFER };

void em_pipeline_init(em_pipeline *pipeline, const em_run_facts *run, int tag)
{
    pipeline->run = run;
    pipeline->channel = (em_channel){run->plan->comm, tag, 0};
    pipeline->phase = NULL;
    pipeline->shared_input.data = pipeline->shared_result.data = NULL;
    pipeline->first.data = pipeline->latest.data = NULL;
    pipeline->buffer_count = 0;
}

void *em_pipeline_buffer(em_pipeline *pipeline, size_t size)
{
    return pipeline->buffers[pipeline->buffer_count++] = em_scratch_take(size);
}

/* The current piece of the phase's block. It is empty if the block has ended. */
static em_range piece_of(const em_pipeline *pipeline)
{
    em_range block = pipeline->phase->block;
    size_t size = pipeline->run->piece_size, offset = MIN(pipeline->piece * size, block.count);
    return (em_range){block.first + offset, MIN(size, block.count - offset)};
}

typedef struct {
    size_t size, line, lines;
    int count;
} slicing;

static slicing slicing_of(const em_pipeline *pipeline, em_range piece)
{
    const em_run_facts *run = pipeline->run;
    if (run->plan->slices == 1 || piece.count == 0)
        return (slicing){.size = piece.count, .count = piece.count != 0};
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

static int leader_of(const em_plan *plan, int slice)
{
    return em_group_leader(&plan->group, plan->comm, plan->comm->node, slice);
}

static em_label label_of(const em_pipeline *pipeline, int transfer)
{
    const em_run_facts *run = pipeline->run;
    return (em_label){{run->call << 32 | run->plan->comm->context,
                       run->start << 32 | (uint32_t)(2 * pipeline->piece + (size_t)transfer)}};
}

static bool open_transfer(const em_pipeline *pipeline, em_outgoing *transfer, size_t size)
{
    em_turn turn = pipeline->run->turn;
    turn.piece = pipeline->piece;
    return em_outgoing_open(transfer, pipeline->channel.comm->process, turn, size);
}

static void pack_input(em_pipeline *pipeline, em_range piece, char *packed)
{
    const em_buffer *input = pipeline->run->input;
    em_pack(&input->element, input->address, piece.first, piece.count, packed);
    pipeline->packed = packed;
    pipeline->packed_from = piece.first;
}

static const char *own_input(em_pipeline *pipeline, em_range piece)
{
    const em_buffer *input = pipeline->run->input;
    if (pipeline->packed && pipeline->packed_from == piece.first)
        return pipeline->packed;
    if (input->element.is_dense)
        return (const char *)input->address + piece.first;
    pack_input(pipeline, piece, em_pipeline_buffer(pipeline, piece.count));
    return pipeline->packed;
}

/* The bytes `part` of a neighbour's piece of input, or NULL if they have not come. */
static const char *input_of(em_pipeline *pipeline, int neighbour, em_range piece, em_range part,
                            em_incoming *transfer)
{
    if (neighbour == pipeline->channel.comm->local_index)
        return own_input(pipeline, piece) + part.first;
    return em_incoming_arrive(transfer, &pipeline->channel, neighbour,
                              label_of(pipeline, INPUT_TRANSFER), piece.count, part)
               ? transfer->data
               : NULL;
}

/* `data` is the bytes `range` of the result. Copies those that the output holds. */
static void write_output(const em_pipeline *pipeline, const char *data, em_range range)
{
    const em_buffer *output = pipeline->run->output;
    size_t first = MAX(range.first, output->bytes.first);
    size_t end = MIN(range.first + range.count, output->bytes.first + output->bytes.count);
    if (first < end)
        em_unpack(&output->element, data + (first - range.first), end - first, output->address,
                  first - output->bytes.first);
}

static bool share_input(em_pipeline *pipeline)
{
    em_outgoing *transfer = &pipeline->shared_input;
    em_range piece = piece_of(pipeline);
    if (piece.count == 0)
        return true;
    if (!open_transfer(pipeline, transfer, piece.count))
        return false;
    pack_input(pipeline, piece, transfer->data);
    em_outgoing_send(transfer, &pipeline->channel, label_of(pipeline, INPUT_TRANSFER),
                     &(em_readers){.neighbours = pipeline->phase->neighbours});
    return true;
}

static bool share_slices(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_buffer *input = pipeline->run->input;
    em_outgoing *transfer = &pipeline->shared_input;
    em_range piece = piece_of(pipeline);
    slicing slices = slicing_of(pipeline, piece);
    em_range own = slice_of(&slices, plan->own_slice);
    if (own.count == piece.count)
        return true;
    if (!open_transfer(pipeline, transfer, piece.count))
        return false;
    if (input->element.is_dense) {
        /* Nobody reads this rank's own slice from the transfer. */
        const char *bytes = (const char *)input->address + piece.first;
        size_t after = own.first + own.count;
        memcpy(transfer->data, bytes, own.first);
        memcpy(transfer->data + after, bytes + after, piece.count - after);
    } else {
        pack_input(pipeline, piece, transfer->data);
    }
    em_outgoing_send(transfer, &pipeline->channel, label_of(pipeline, INPUT_TRANSFER),
                     &(em_readers){{leader_of(plan, 0), slices.count}, slice_of, &slices});
    return true;
}

static bool find_target(em_pipeline *pipeline)
{
    const em_buffer *output = pipeline->run->output;
    size_t size = pipeline->slice.count;
    switch (pipeline->run->plan->result_place) {
    case EM_IN_TRANSFER:
        if (!open_transfer(pipeline, &pipeline->shared_result, size))
            return false;
        pipeline->target = pipeline->shared_result.data;
        break;
    case EM_IN_OUTPUT:
        pipeline->target = (char *)output->address + (pipeline->slice.first - output->bytes.first);
        break;
    case EM_IN_SCRATCH:
        pipeline->target = size <= sizeof pipeline->small_target
                               ? pipeline->small_target
                               : em_pipeline_buffer(pipeline, size);
        break;
    }
    return true;
}

static bool combine(em_pipeline *pipeline, bool *moved)
{
    const em_plan *plan = pipeline->run->plan;
    em_neighbours neighbours = pipeline->phase->neighbours;
    em_range piece = piece_of(pipeline);
    if (!pipeline->target) {
        slicing slices = slicing_of(pipeline, piece);
        pipeline->slice = slice_of(&slices, plan->own_slice);
        pipeline->slice.first += piece.first;
        if (pipeline->slice.count == 0)
            return true;
        if (!find_target(pipeline))
            return false;
        pipeline->result = pipeline->target;
    }
    em_range part = {pipeline->slice.first - piece.first, pipeline->slice.count};
    for (; pipeline->cursor < neighbours.count; pipeline->cursor++) {
        const char *next =
            input_of(pipeline, em_neighbour_at(plan->comm, neighbours, pipeline->cursor), piece,
                     part, pipeline->cursor ? &pipeline->latest : &pipeline->first);
        if (!next)
            return false;
        if (pipeline->cursor == 0) {
            pipeline->result = next;
            continue;
        }
        em_combine(&plan->input.element, pipeline->result, next, pipeline->target, part.count);
        pipeline->result = pipeline->target;
        em_incoming_end(&pipeline->first, plan->comm->process);
        em_incoming_end(&pipeline->latest, plan->comm->process);
        *moved = true;
    }
    return true;
}

/* Describes round `index` of the exchange. After the last, sets the result and returns false. */
static bool next_round(em_pipeline *pipeline, int index, em_round *round)
{
    const em_plan *plan = pipeline->run->plan;
    em_pattern *pattern = pipeline->phase->pattern;
    if (plan->protection) {
        if (plan->protection->next_round(pipeline, pattern, index, round))
            return true;
        pipeline->result = pipeline->target;
    } else if (index == 0) {
        *round = (em_round){.pattern = pattern,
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

static bool exchange(em_pipeline *pipeline, bool *moved)
{
    while (pipeline->slice.count) {
        if (pipeline->cursor > 0 && !em_exchange_advance(&pipeline->exchange, moved))
            return false;
        if (!next_round(pipeline, pipeline->cursor++, &pipeline->exchange.round))
            break;
        em_exchange_start(&pipeline->exchange, &pipeline->run->plan->group, &pipeline->channel);
    }
    return true;
}

static bool share_result(em_pipeline *pipeline)
{
    if (pipeline->slice.count == 0)
        return true;
    /* As at the root of a broadcast, where nothing has arrived. */
    if (pipeline->result != pipeline->target)
        memcpy(pipeline->target, pipeline->result, pipeline->slice.count);
    em_outgoing_send(&pipeline->shared_result, &pipeline->channel,
                     label_of(pipeline, RESULT_TRANSFER),
                     &(em_readers){.neighbours = pipeline->phase->neighbours});
    return true;
}

static bool collect_results(em_pipeline *pipeline, bool *moved)
{
    const em_plan *plan = pipeline->run->plan;
    em_range piece = piece_of(pipeline);
    slicing slices = slicing_of(pipeline, piece);
    for (; pipeline->cursor < slices.count; pipeline->cursor++) {
        if (pipeline->cursor == plan->own_slice)
            continue;
        em_range slice = slice_of(&slices, pipeline->cursor);
        if (!em_incoming_arrive(
                &pipeline->latest, &pipeline->channel, leader_of(plan, pipeline->cursor),
                label_of(pipeline, RESULT_TRANSFER), slice.count, (em_range){0, slice.count}))
            return false;
        write_output(pipeline, pipeline->latest.data,
                     (em_range){piece.first + slice.first, slice.count});
        em_incoming_end(&pipeline->latest, plan->comm->process);
        *moved = true;
    }
    return true;
}

static bool collect_inputs(em_pipeline *pipeline, bool *moved)
{
    const em_comm *comm = pipeline->channel.comm;
    const em_phase *phase = pipeline->phase;
    em_range piece = piece_of(pipeline);
    for (; piece.count && pipeline->cursor < phase->neighbours.count; pipeline->cursor++) {
        int neighbour = em_neighbour_at(comm, phase->neighbours, pipeline->cursor);
        const char *data =
            input_of(pipeline, neighbour, piece, (em_range){0, piece.count}, &pipeline->latest);
        if (!data)
            return false;
        size_t block_start = (size_t)comm->local_ranks[neighbour] * phase->block.count;
        write_output(pipeline, data,
                     (em_range){block_start + (piece.first - phase->block.first), piece.count});
        em_incoming_end(&pipeline->latest, comm->process);
        *moved = true;
    }
    return true;
}

static bool run_phase(em_pipeline *pipeline, bool *moved)
{
    switch (pipeline->phase->kind) {
    case EM_SHARE_INPUT:
        return share_input(pipeline);
    case EM_SHARE_SLICES:
        return share_slices(pipeline);
    case EM_COMBINE:
        return combine(pipeline, moved);
    case EM_EXCHANGE:
        return exchange(pipeline, moved);
    case EM_SHARE_RESULT:
        return share_result(pipeline);
    case EM_KEEP_RESULT:
        write_output(pipeline, pipeline->result, pipeline->slice);
        return true;
    case EM_COLLECT_RESULTS:
        return collect_results(pipeline, moved);
    case EM_COLLECT_INPUTS:
        return collect_inputs(pipeline, moved);
    }
    __builtin_unreachable();
}

static bool close_transfer(em_pipeline *pipeline, em_outgoing *transfer)
{
    return !transfer->data || em_outgoing_close(transfer, &pipeline->channel);
}

static bool end_piece(em_pipeline *pipeline)
{
    if (!close_transfer(pipeline, &pipeline->shared_input) ||
        !close_transfer(pipeline, &pipeline->shared_result))
        return false;
    /* Still held if it was the only input to combine. */
    if (pipeline->first.data)
        em_incoming_end(&pipeline->first, pipeline->channel.comm->process);
    while (pipeline->buffer_count > 0)
        em_scratch_return(pipeline->buffers[--pipeline->buffer_count]);
    return true;
}

static const em_phase *end_of_phases(const em_pipeline *pipeline)
{
    return pipeline->run->plan->phases + pipeline->run->plan->phase_count;
}

void em_pipeline_advance(em_pipeline *pipeline, bool *moved)
{
    for (const em_phase *end = end_of_phases(pipeline); pipeline->phase != end; pipeline->phase++) {
        if (!run_phase(pipeline, moved))
            return;
        pipeline->cursor = 0;
        *moved = true;
    }
    if (end_piece(pipeline)) {
        pipeline->phase = NULL;
        *moved = true;
    }
}

bool em_pipeline_waits_for_slot(const em_pipeline *pipeline)
{
    if (pipeline->phase == end_of_phases(pipeline) || em_incoming_is_diverted(&pipeline->first) ||
        em_incoming_is_diverted(&pipeline->latest))
        return false;
    em_phase_kind kind = pipeline->phase->kind;
    return kind == EM_COLLECT_RESULTS || kind == EM_COLLECT_INPUTS ||
           (kind == EM_COMBINE && pipeline->target);
}
