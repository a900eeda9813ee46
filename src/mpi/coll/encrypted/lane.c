/* One piece's way through an operation. Each step returns false if it has to wait. */
#include "mpi/coll/encrypted/operation.h"

#include "mpi/coll/encrypted/scratch.h"

/* Slices are whole multiples of this where they can be, so tiny messages have one leader. */
#define LINE_BYTES 64

enum { INPUT_PARCEL, RESULT_PARCEL };

void *em_lane_buffer(em_lane *lane, size_t size)
{
    MPIR_Assert(lane->buffer_count < EM_LANE_BUFFERS);
    return lane->buffers[lane->buffer_count++] = em_scratch_take(size);
}

static size_t bytes_of(const em_lane *lane, size_t count)
{
    return count * lane->operation->element.size;
}

static size_t line_elements(const em_lane *lane)
{
    return MPL_MAX(LINE_BYTES / lane->operation->element.size, 1);
}

static size_t lines_in_piece(const em_lane *lane)
{
    return (lane->piece.count - 1) / line_elements(lane) + 1;
}

/* Where a slice begins within the piece, in elements. */
static size_t slice_start(const em_lane *lane, int slice)
{
    if (slice == 0 || slice == lane->slices)
        return slice ? lane->piece.count : 0;
    return em_range_part(lines_in_piece(lane), lane->slices, slice).first * line_elements(lane);
}

static size_t slice_offset(const void *lane, int slice)
{
    return bytes_of(lane, slice_start(lane, slice));
}

static em_range slice_range(const em_lane *lane, int slice)
{
    size_t start = slice_start(lane, slice);
    return (em_range){lane->piece.first + start, slice_start(lane, slice + 1) - start};
}

/* The slice that this rank leads, or -1. */
static int own_slice(const em_lane *lane)
{
    const em_operation *operation = lane->operation;
    if (operation->local_size == 1 || operation->everyone_reduces)
        return 0;
    return operation->group.slice < lane->slices ? operation->group.slice : -1;
}

static int leader_of(const em_operation *operation, int slice)
{
    return em_group_leader(&operation->group, operation->comm, operation->comm->node, slice);
}

static bool includes_me(const em_operation *operation, int who)
{
    return who == EM_EVERYONE || who == operation->local_index;
}

static bool includes_others(const em_operation *operation, int who)
{
    return operation->local_size > 1 && who != EM_NO_ONE && who != operation->local_index;
}

static em_label label_of(const em_lane *lane, int parcel)
{
    const em_operation *operation = lane->operation;
    return (em_label){{operation->comm->mpi->context_id, (uint32_t)operation->call,
                       (uint32_t)operation->start,
                       (uint32_t)(2 * lane->piece_index) + (uint32_t)parcel}};
}

static bool open_parcel(em_lane *lane, em_parcel *parcel, size_t count)
{
    const em_operation *operation = lane->operation;
    uint64_t run = operation->is_persistent ? operation->start : operation->call;
    return em_parcel_open(parcel, (em_turn){operation->series, run, lane->piece_index},
                          bytes_of(lane, count));
}

/* Copies out what the other leaders need, which is all but this rank's own slice. */
static void fill_parcel(em_lane *lane)
{
    int slice = own_slice(lane);
    size_t size = lane->given.size, hole = size, hole_end = size;
    if (slice >= 0 && !lane->operation->everyone_reduces) {
        hole = slice_offset(lane, slice);
        hole_end = slice_offset(lane, slice + 1);
    }
    memcpy(lane->given.data, lane->input, hole);
    memcpy(lane->given.data + hole_end, lane->input + hole_end, size - hole_end);
}

static bool give(em_lane *lane)
{
    const em_operation *operation = lane->operation;
    const em_element *element = &operation->element;
    lane->slices =
        operation->slices == 1 ? 1 : (int)MPL_MIN((size_t)operation->slices, lines_in_piece(lane));
    if (!includes_me(operation, operation->giver))
        return true;
    bool is_sole_leader = lane->slices == 1 && own_slice(lane) == 0 && !operation->everyone_reduces;
    if (!is_sole_leader && !open_parcel(lane, &lane->given, lane->piece.count))
        return false;

    if (element->is_dense) {
        lane->input = (const char *)operation->input + bytes_of(lane, lane->piece.first);
        if (!is_sole_leader)
            fill_parcel(lane);
    } else {
        char *packed = is_sole_leader ? em_lane_buffer(lane, bytes_of(lane, lane->piece.count))
                                      : lane->given.data;
        em_element_pack(element, operation->input, lane->piece.first, lane->piece.count, packed);
        lane->input = packed;
    }
    if (is_sole_leader)
        return true;

    em_readers readers = {leader_of(operation, 0), lane->slices, slice_offset, lane};
    if (operation->everyone_reduces) {
        readers = (em_readers){.count = operation->local_size};
        /* In place, the total overwrites the input before this rank's turn to be added. */
        if (operation->input == operation->output)
            lane->input = lane->given.data;
    }
    em_parcel_send(&lane->given, &lane->channel, label_of(lane, INPUT_PARCEL), readers);
    return true;
}

static bool shares_total(const em_operation *operation)
{
    return includes_others(operation, operation->taker) && !operation->everyone_reduces;
}

/* The total is built where it is wanted: in a parcel for the others, or in the program's buffer. */
static bool place_total(em_lane *lane)
{
    const em_operation *operation = lane->operation;
    bool spoils_input = operation->input == operation->output && operation->local_index > 1 &&
                        !operation->everyone_reduces;
    if (shares_total(operation)) {
        if (!open_parcel(lane, &lane->shared, lane->slice.count))
            return false;
        lane->total = lane->shared.data;
    } else if (includes_me(operation, operation->taker) && operation->element.is_dense &&
               operation->kept.count == operation->count && !spoils_input) {
        lane->total = (char *)operation->output + bytes_of(lane, lane->slice.first);
    } else {
        lane->total = em_lane_buffer(lane, bytes_of(lane, lane->slice.count));
    }
    return true;
}

/* A local rank's input for this leader's slice, or NULL if it has not come. */
static const char *input_of(em_lane *lane, int rank, em_delivery *delivery)
{
    em_range part = {bytes_of(lane, lane->slice.first - lane->piece.first),
                     bytes_of(lane, lane->slice.count)};
    if (rank == lane->operation->local_index)
        return lane->input + part.first;
    return em_delivery_arrive(delivery, &lane->channel, rank, label_of(lane, INPUT_PARCEL),
                              bytes_of(lane, lane->piece.count), part)
               ? delivery->data
               : NULL;
}

static bool reduce(em_lane *lane, bool *moved)
{
    const em_operation *operation = lane->operation;
    if (own_slice(lane) < 0)
        return true;
    if (!lane->total) {
        lane->slice = slice_range(lane, own_slice(lane));
        if (!place_total(lane))
            return false;
    }
    if (operation->giver != EM_EVERYONE) {
        lane->partial = lane->input;
        return true;
    }
    for (; lane->cursor < operation->local_size; lane->cursor++) {
        const char *next =
            input_of(lane, lane->cursor, lane->cursor ? &lane->latest : &lane->first);
        if (!next)
            return false;
        if (lane->cursor == 0) {
            lane->partial = next;
            continue;
        }
        em_element_combine(&operation->element, lane->partial, next, lane->total,
                           lane->slice.count);
        lane->partial = lane->total;
        em_delivery_end(&lane->first);
        em_delivery_end(&lane->latest);
        *moved = true;
    }
    return true;
}

static void keep(const em_lane *lane, const char *data, em_range range)
{
    const em_operation *operation = lane->operation;
    size_t first = MPL_MAX(range.first, operation->kept.first);
    size_t end = MPL_MIN(range.first + range.count, operation->kept.first + operation->kept.count);
    if (first < end)
        em_element_unpack(&operation->element, data + bytes_of(lane, first - range.first),
                          end - first, operation->output, first - operation->kept.first);
}

static bool exchange(em_lane *lane, bool *moved)
{
    const em_operation *operation = lane->operation;
    if (own_slice(lane) < 0)
        return true;
    for (;;) {
        if (lane->cursor > 0 && !em_exchange_advance(&lane->exchange, moved))
            return false;
        em_round round;
        if (!operation->stage->next_round(lane, lane->cursor++, &round))
            break;
        em_exchange_start(&lane->exchange, &round, &operation->group, &lane->channel);
    }
    if (shares_total(operation)) {
        em_readers readers = {.count = operation->local_size};
        if (operation->taker != EM_EVERYONE)
            readers = (em_readers){.first = operation->taker, .count = 1};
        em_parcel_send(&lane->shared, &lane->channel, label_of(lane, RESULT_PARCEL), readers);
    }
    if (includes_me(operation, operation->taker))
        keep(lane, lane->total, lane->slice);
    return true;
}

static bool collect(em_lane *lane, bool *moved)
{
    const em_operation *operation = lane->operation;
    if (!includes_me(operation, operation->taker))
        return true;
    for (; lane->cursor < lane->slices; lane->cursor++) {
        if (lane->cursor == own_slice(lane))
            continue;
        em_range slice = slice_range(lane, lane->cursor);
        size_t size = bytes_of(lane, slice.count);
        if (!em_delivery_arrive(&lane->latest, &lane->channel, leader_of(operation, lane->cursor),
                                label_of(lane, RESULT_PARCEL), size, (em_range){0, size}))
            return false;
        keep(lane, lane->latest.data, slice);
        em_delivery_end(&lane->latest);
        *moved = true;
    }
    return true;
}

static bool close_piece(em_lane *lane)
{
    if (!em_parcel_close(&lane->given, &lane->channel) ||
        !em_parcel_close(&lane->shared, &lane->channel))
        return false;
    while (lane->buffer_count > 0)
        em_scratch_return(lane->buffers[--lane->buffer_count]);
    lane->total = NULL;
    lane->input = NULL;
    lane->stage_state = NULL;
    return true;
}

static bool step(em_lane *lane, bool *moved)
{
    switch (lane->state) {
    case EM_GIVE:
        return give(lane);
    case EM_REDUCE:
        return reduce(lane, moved);
    case EM_EXCHANGE:
        return exchange(lane, moved);
    case EM_COLLECT:
        return collect(lane, moved);
    default:
        return close_piece(lane);
    }
}

void em_lane_advance(em_lane *lane, bool *moved)
{
    while (lane->state != EM_IDLE && step(lane, moved)) {
        lane->state = lane->state == EM_CLOSE ? EM_IDLE : lane->state + 1;
        lane->cursor = 0;
        *moved = true;
    }
}
