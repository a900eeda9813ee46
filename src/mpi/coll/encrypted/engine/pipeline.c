#include "mpi/coll/encrypted/engine/pipeline.h"

void em_pipeline_init(em_pipeline *pipeline, em_run_state *run, int tag)
{
    pipeline->run = run;
    pipeline->channel = (em_channel){.comm = run->plan->comm, .tag = tag};
    pipeline->phase = NULL;
    pipeline->shared_input.data = pipeline->shared_result.data = NULL;
    pipeline->sent.request = pipeline->received.request = NULL;
    pipeline->first.data = pipeline->latest.data = NULL;
    pipeline->buffer_count = 0;
}

void *em_pipeline_buffer(em_pipeline *pipeline, size_t size)
{
    if (pipeline->buffer_count == EM_PIPELINE_BUFFERS)
        __builtin_trap();
    return pipeline->buffers[pipeline->buffer_count++] = em_scratch_take(size);
}

static em_label label_of(const em_pipeline *pipeline, em_transfer_kind kind)
{
    const em_run_state *run = pipeline->run;
    return (em_label){{run->call << 32 | pipeline->channel.comm->context,
                       run->start << 32 | (uint32_t)(2 * pipeline->piece + kind)},
                      run->call + 2 * (run->start + pipeline->piece) + kind};
}

char *em_pipeline_open(em_pipeline *pipeline, em_transfer_kind kind, size_t size)
{
    em_outgoing *transfer = em_pipeline_transfer(pipeline, kind);
    em_turn turn = pipeline->run->turn;
    turn.piece = pipeline->piece;
    if (!transfer->data)
        em_outgoing_open(transfer, pipeline->channel.comm->process, turn, label_of(pipeline, kind),
                         size);
    return transfer->data;
}

void em_pipeline_share(em_pipeline *pipeline, em_transfer_kind kind, em_readers readers)
{
    em_outgoing_send(em_pipeline_transfer(pipeline, kind), &pipeline->channel,
                     label_of(pipeline, kind), &readers);
}

const char *em_pipeline_read(em_pipeline *pipeline, em_incoming *transfer, em_transfer_kind kind,
                             int neighbour, size_t size, em_range part)
{
    return em_incoming_arrive(transfer, &pipeline->channel, neighbour, label_of(pipeline, kind),
                              size, part)
               ? transfer->data
               : NULL;
}

static em_walk **walk_for(em_pipeline *pipeline, em_block block, int index)
{
    em_run_state *run = pipeline->run;
    if (em_is_packed(block))
        return NULL;
    if (!run->walks)
        run->walks = em_scratch_take(2 * (size_t)run->plan->comm->size * sizeof(em_walk *));
    return run->walks + index;
}

void em_pipeline_read_block(em_pipeline *pipeline, em_block block, int index, em_range part,
                            void *packed)
{
    em_block_read(block, walk_for(pipeline, block, 2 * index), part.first, part.count, packed);
}

void em_pipeline_write_block(em_pipeline *pipeline, em_block block, int index, em_range part,
                             const void *packed)
{
    em_block_write(block, walk_for(pipeline, block, 2 * index + 1), part.first, part.count, packed);
}

static bool close_transfer(em_pipeline *pipeline, em_outgoing *transfer)
{
    return !transfer->data || em_outgoing_close(transfer, &pipeline->channel);
}

static bool end_piece(em_pipeline *pipeline)
{
    if (!em_message_is_done(&pipeline->channel, &pipeline->sent) ||
        !em_message_is_done(&pipeline->channel, &pipeline->received) ||
        !close_transfer(pipeline, &pipeline->shared_input) ||
        !close_transfer(pipeline, &pipeline->shared_result))
        return false;
    /* Still held if it was the only input to combine. */
    if (pipeline->first.data)
        em_pipeline_end_reading(pipeline, &pipeline->first);
    while (pipeline->buffer_count > 0)
        em_scratch_return(pipeline->buffers[--pipeline->buffer_count]);
    return true;
}

static bool run_phase(em_pipeline *pipeline, bool *moved)
{
    const em_phase *phase = pipeline->phase;
    size_t *pieces_past = &pipeline->run->pieces_past[phase - pipeline->run->plan->phases];
    if (phase->is_ordered && pipeline->piece > 0 && *pieces_past != pipeline->piece)
        return false;
    int cursor = pipeline->cursor;
    bool is_done = phase->work(pipeline);
    if (is_done || pipeline->cursor != cursor)
        *moved = true;
    if (is_done)
        *pieces_past = pipeline->piece + 1;
    return is_done;
}

void em_pipeline_advance(em_pipeline *pipeline, bool *moved)
{
    const em_plan *plan = pipeline->run->plan;
    for (; pipeline->phase != plan->phases + plan->phase_count; pipeline->phase++) {
        if (!run_phase(pipeline, moved))
            return;
        pipeline->cursor = 0;
    }
    if (end_piece(pipeline)) {
        pipeline->phase = NULL;
        *moved = true;
    }
}
