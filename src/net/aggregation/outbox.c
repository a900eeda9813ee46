#include "net/aggregation/outbox.h"

#include <search.h>

void em_outbox_init(em_outbox *outbox)
{
    *outbox = (em_outbox){0};
    TAILQ_INIT(&outbox->queued);
    TAILQ_INIT(&outbox->leaving);
}

/* A chunk never waits for room in the window: those that fill it may belong to calls which other
 * nodes start only after this one is over. */
int em_outbox_add(em_outbox *outbox, em_outgoing_chunk *chunk, em_error *error)
{
    if (outbox->count == EM_AGGREGATION_MOST_CHUNKS)
        return em_fail(error,
                       "a rank has more than %d chunks under way at the aggregator. Start fewer "
                       "persistent allreduces at once.",
                       EM_AGGREGATION_MOST_CHUNKS);
    if (!tsearch(chunk, &outbox->chunks, em_chunk_id_compare))
        return em_fail(error, "there is no memory for a chunk for the aggregator.");
    size_t cost = em_chunk_frame_bytes(EM_SUM, &chunk->id);
    chunk->is_in_window = outbox->window_bytes + cost <= EM_AGGREGATION_WINDOW_BYTES;
    chunk->state = chunk->is_in_window ? EM_CHUNK_TO_SEND : EM_CHUNK_TO_OFFER;
    outbox->window_bytes += chunk->is_in_window ? cost : 0;
    outbox->count++;
    TAILQ_INSERT_TAIL(&outbox->queued, chunk, link);
    return 0;
}

const uint8_t *em_outbox_peek(em_outbox *outbox, size_t *size)
{
    em_outgoing_chunk *chunk = TAILQ_FIRST(&outbox->queued);
    if (!chunk)
        return outbox->ping == EM_PING_QUEUED ? em_ping_frame(size) : NULL;
    em_aggregation_kind kind = chunk->state == EM_CHUNK_TO_OFFER ? EM_OFFER : EM_PART;
    em_chunk_header_write(chunk->frame, kind, &chunk->id);
    *size = em_chunk_frame_bytes(kind, &chunk->id);
    return chunk->frame;
}

void em_outbox_pop(em_outbox *outbox)
{
    em_outgoing_chunk *chunk = TAILQ_FIRST(&outbox->queued);
    if (!chunk) {
        outbox->ping = EM_PING_SENT;
        return;
    }
    TAILQ_REMOVE(&outbox->queued, chunk, link);
    chunk->state = chunk->state == EM_CHUNK_TO_OFFER ? EM_CHUNK_OFFERED : EM_CHUNK_LEAVING;
    if (chunk->state == EM_CHUNK_LEAVING)
        TAILQ_INSERT_TAIL(&outbox->leaving, chunk, link);
}

void em_outbox_flushed(em_outbox *outbox)
{
    for (em_outgoing_chunk *chunk; (chunk = TAILQ_FIRST(&outbox->leaving));) {
        TAILQ_REMOVE(&outbox->leaving, chunk, link);
        chunk->state = EM_CHUNK_SENT;
    }
}

static void take_sum(em_outbox *outbox, em_outgoing_chunk *chunk, const uint8_t *frame, size_t size)
{
    if (chunk->state == EM_CHUNK_LEAVING)
        TAILQ_REMOVE(&outbox->leaving, chunk, link);
    tdelete(chunk, &outbox->chunks, em_chunk_id_compare);
    outbox->window_bytes -= chunk->is_in_window ? size : 0;
    outbox->count--;
    memcpy(chunk->frame, frame, size);
    chunk->state = EM_CHUNK_ANSWERED;
}

bool em_outbox_take(em_outbox *outbox, const uint8_t *frame, size_t size)
{
    if (em_is_ping(frame, size) && outbox->ping == EM_PING_SENT) {
        outbox->ping = EM_NO_PING;
        return true;
    }
    em_aggregation_kind kind;
    em_chunk_id id;
    if (!em_chunk_frame_parse(frame, size, &kind, &id))
        return false;
    em_outgoing_chunk **found = tfind(&id, &outbox->chunks, em_chunk_id_compare);
    if (!found)
        return false;
    em_outgoing_chunk *chunk = *found;
    if (kind == EM_CALL && chunk->state == EM_CHUNK_OFFERED) {
        chunk->state = EM_CHUNK_TO_SEND;
        TAILQ_INSERT_TAIL(&outbox->queued, chunk, link);
        return true;
    }
    if (kind != EM_SUM || chunk->state < EM_CHUNK_LEAVING)
        return false;
    take_sum(outbox, chunk, frame, size);
    return true;
}
