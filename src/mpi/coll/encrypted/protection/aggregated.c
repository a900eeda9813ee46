/* A piece's slice is masked and tagged in chunks, which go to the aggregator. Each sum is unmasked
 * only once it has verified.
 *
 * Meanwhile the leaders hold a roll call, a sealed round that each joins when its chunks have left.
 * Without it, a sum that is withheld would look like a node that is late, and be awaited for ever.
 */
#include "mpi/coll/encrypted/protection/protections.h"

#include "crypto/hear/tags.h"
#include "job/abort.h"
#include "mpi/coll/encrypted/protection/aggregator.h"
#include "mpi/coll/encrypted/protection/hear_plan.h"
#include "protocol/chunk_sum.h"

/* A run's three pieces then fit in the window, and outlast a leader's turn off its core. */
#define SLICE_BYTES ((size_t)256 << 10)

#define LINE_BYTES 64

typedef struct {
    em_hear_run slice;
    size_t count, sent, unmasked; /* of chunks */
    bool has_masked, is_owed;
    em_element roll_element;
    uint64_t roll[2]; /* the slice's shape and its complement, so their maxima show a difference */
    em_outgoing_chunk chunks[];
} piece_state;

static size_t piece_size(const em_plan *plan)
{
    size_t usual = MIN(SLICE_BYTES * (size_t)plan->slices, EM_SLOT_BYTES);
    return em_hear_data_within(plan, plan->comm->process->piece_size ? plan->piece_size : usual);
}

static size_t first_element(const em_hear_run *slice, size_t chunk)
{
    return chunk * (EM_HEAR_CHUNK_BYTES / slice->scheme->masked_size);
}

static em_hear_run chunk_of(const em_hear_run *slice, size_t index)
{
    const em_hear_scheme *scheme = slice->scheme;
    size_t first = first_element(slice, index);
    em_hear_run chunk = *slice;
    chunk.masks.offset = index * EM_HEAR_CHUNK_BYTES;
    chunk.count = MIN(first_element(slice, index + 1), slice->count) - first;
    if (slice->scales)
        chunk.scales = (const char *)slice->scales + first * scheme->lanes * scheme->scale_size;
    return chunk;
}

static em_chunk_id shape_of(const em_hear_run *slice, size_t index)
{
    const em_hear_scheme *scheme = slice->scheme;
    return (em_chunk_id){.size = (uint32_t)(chunk_of(slice, index).count * scheme->masked_size),
                         .nodes = (uint16_t)scheme->participants,
                         .limb_bytes = (uint16_t)em_hear_limb_bytes(scheme)};
}

/* One buffer holds the state and then the frames, each with its data at the start of a line. */
static piece_state *new_state(em_pipeline *pipeline, em_hear_run slice)
{
    size_t count = howmany(slice.count, first_element(&slice, 1));
    em_chunk_id largest = shape_of(&slice, 0);
    size_t stride = roundup(em_chunk_frame_bytes(EM_SUM, &largest), LINE_BYTES);
    size_t head = sizeof(piece_state) + count * sizeof(em_outgoing_chunk);
    head = roundup(head + EM_CHUNK_DATA_AT, LINE_BYTES) - EM_CHUNK_DATA_AT;
    piece_state *state = em_pipeline_buffer(pipeline, head + count * stride);
    *state = (piece_state){.slice = slice, .count = count};
    for (size_t i = 0; i < count; i++) {
        state->chunks[i].id = shape_of(&slice, i);
        state->chunks[i].frame = (uint8_t *)state + head + i * stride;
    }
    return state;
}

static void send_chunks(const em_pipeline *pipeline, piece_state *state)
{
    const em_hear_run *slice = &state->slice;
    state->has_masked = true;
    for (size_t i = 0; i < state->count; i++) {
        em_outgoing_chunk *outgoing = &state->chunks[i];
        em_hear_run chunk = chunk_of(slice, i);
        uint8_t *masked = outgoing->frame + EM_CHUNK_DATA_AT;
        em_hear_mask(&chunk, pipeline->result + first_element(slice, i) * slice->scheme->type.size,
                     masked);
        em_hear_tag(&chunk, masked, outgoing->id.name, outgoing->frame + EM_CHUNK_TAG_AT);
        em_aggregator_add(outgoing, i + 1 == state->count);
    }
}

static bool have_chunks_left(piece_state *state)
{
    while (state->sent < state->count && state->chunks[state->sent].state >= EM_CHUNK_SENT)
        state->sent++;
    return state->sent == state->count;
}

static uint64_t roll_entry(const em_hear_run *slice)
{
    return (uint64_t)slice->count << 24 | slice->scheme->type.size << 16 | slice->scheme->op << 8 |
           slice->scheme->lane;
}

static em_round roll_call(piece_state *state)
{
    size_t size = sizeof *state->roll;
    state->roll_element = em_plain_element(size, em_kernel_find(EM_OP_MAX, EM_UNSIGNED, size));
    state->roll[0] = roll_entry(&state->slice);
    state->roll[1] = ~state->roll[0];
    em_round round = em_hear_round(em_pattern_doubling, &state->roll_element, 2);
    round.input = round.output = state->roll;
    return round;
}

static void unmask_chunk(const em_pipeline *pipeline, const piece_state *state, size_t index)
{
    const em_outgoing_chunk *outgoing = &state->chunks[index];
    em_hear_run chunk = chunk_of(&state->slice, index);
    uint8_t *total = outgoing->frame + EM_CHUNK_DATA_AT;
    uint16_t *carries = em_scratch_take(8 * em_carry_plane_bytes(&outgoing->id) * sizeof *carries);
    if (!em_chunk_sum_read_carries(&outgoing->id, outgoing->frame, carries) ||
        !em_hear_verify(&chunk, total, carries, outgoing->frame + EM_CHUNK_TAG_AT))
        em_abort("authentication failed: a sum from the aggregator is not that of all nodes' "
                 "parts. The aggregator is faulty or dishonest.");
    em_scratch_return(carries);
    size_t offset = first_element(&state->slice, index) * chunk.scheme->type.size;
    em_hear_unmask(&chunk, total, pipeline->target + offset);
}

static bool unmask_answers(const em_pipeline *pipeline, piece_state *state)
{
    if (!state->is_owed) {
        if (pipeline->channel.error || state->roll[0] != ~state->roll[1])
            em_abort("ranks disagree about the count or the type of an allreduce.");
        state->is_owed = true;
        em_aggregator_count_owed(1);
    }
    for (; state->unmasked < state->count; state->unmasked++) {
        if (state->chunks[state->unmasked].state != EM_CHUNK_ANSWERED)
            return false;
        unmask_chunk(pipeline, state, state->unmasked);
    }
    em_aggregator_count_owed(-1);
    return true;
}

static bool is_ready_for(em_pipeline *pipeline, int index)
{
    if (!pipeline->state)
        pipeline->state = new_state(pipeline, em_hear_run_of(pipeline, NULL));
    piece_state *state = pipeline->state;
    int roll_call_index = em_hear_masked_round(pipeline);
    if (index != roll_call_index)
        return index < roll_call_index || unmask_answers(pipeline, state);
    if (!state->has_masked)
        send_chunks(pipeline, state);
    return have_chunks_left(state);
}

static bool next_round(em_pipeline *pipeline, em_pattern *pattern, int index, em_round *round)
{
    piece_state *state = pipeline->state;
    int roll_call_index = em_hear_masked_round(pipeline);
    if (index < roll_call_index)
        state->slice.scales = em_hear_scales_round(pipeline, pattern, round);
    else if (index == roll_call_index)
        *round = roll_call(state);
    return index <= roll_call_index;
}

const em_protection em_aggregated_hear = {
    .piece_size = piece_size, .next_round = next_round, .is_ready_for = is_ready_for};
