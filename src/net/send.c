/* Queues messages, seals them into a buffer and hands the buffer to the wire. Apart from link.c's
 * handshake, write_out is the only call that sends, and seal_envelope and seal_chunk are the only
 * writers of what it sends. */
#include "net/peer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/workers.h"

/* Further messages join a buffer until it holds this much. */
#define BATCH_BYTES ((size_t)48 << 10)

/* One flush sends this much at most, so that other peers and the other direction get their turn. */
#define TURN_BYTES ((size_t)512 << 10)

/* This many small sends in a row leave at once. Later ones share system calls. */
#define BURST_SINGLE 4
#define BURST_BATCH 32

/* With more sends outstanding, threads would only compete with the ranks that are receiving. */
#define THREADED_OUTSTANDING_MAX 64

_Static_assert(BATCH_BYTES + EM_RECORD_MAX_BODY + EM_CHUNK_MAX_BYTES + (16 << 10) <=
                   EM_BUFFER_BYTES,
               "a batch must fit its buffer");

static bool is_announced(const em_outgoing *item)
{
    return item->type == EM_ENVELOPE_ANNOUNCE || item->type == EM_ENVELOPE_ANNOUNCE_CONCEALED;
}

static void seal_envelope(em_peer *peer, em_outgoing *item)
{
    const em_message *message = &item->message;
    em_record record = {.frame = peer->out->bytes + peer->out->end};
    uint8_t *body = record.plain = em_record_body(record.frame);
    body[0] = (uint8_t)item->type;
    body[1] = message->handler;
    em_store_le(body + 2, message->header_size, 2);
    memcpy(body + EM_ENVELOPE_PREFIX_BYTES, item->header, message->header_size);
    record.size = EM_ENVELOPE_PREFIX_BYTES + message->header_size;

    uint8_t *rest = body + record.size;
    if (is_announced(item)) {
        em_store_le(rest, message->size, EM_ENVELOPE_COUNT_BYTES);
        record.size += EM_ENVELOPE_COUNT_BYTES;
    } else {
        if (item->type == EM_ENVELOPE_FILLER)
            memset(rest, 0, message->size);
        else if (message->size > 0)
            memcpy(rest, message->payload, message->size);
        record.size += item->offset = message->size;
    }
    em_record_seal_next(&peer->link->session->send, &record);
    peer->out->end += record.size + EM_RECORD_OVERHEAD;
    em_net.counts.sealed += record.size;
    item->started = true;
}

static void plan_chunks(em_outgoing *item)
{
    uint64_t size = item->message.size;
    int threads = 1;
    if (size >= EM_THREADED_MIN_BYTES && em_net.unreported <= THREADED_OUTSTANDING_MAX)
        threads = em_net.config.callbacks.threads();
    if (em_net.costs.cipher_seconds == 0)
        em_net.costs.cipher_seconds = em_chop_measure_cipher();
    item->chop = em_chop_plan(&em_net.costs, size, threads, em_net.config.chunk_bytes,
                              em_net.unreported > 1);
}

static void seal_segment(void *records, int index)
{
    em_record_seal((em_record *)records + index);
}

static void seal_chunk(em_peer *peer, em_outgoing *item)
{
    const em_message *message = &item->message;
    em_cipher *cipher = &peer->link->session->send;
    em_record records[EM_THREADS_MAX];
    uint64_t first = item->offset;
    int count = 0;
    do {
        em_record *record = &records[count++];
        record->kind = message->concealed ? EM_RECORD_CONCEALED : EM_RECORD_SEGMENT;
        record->frame = peer->out->bytes + peer->out->end;
        record->size = em_min_size(item->chop.segment_bytes, message->size - item->offset);
        if (message->packer) {
            record->plain = em_record_body(record->frame);
            record->size =
                em_net.config.callbacks.pack(message->packer, record->plain, record->size);
        } else {
            record->plain = (uint8_t *)message->payload + item->offset;
        }
        em_record_reserve(cipher, record);
        item->offset += record->size;
        peer->out->end += record->size + EM_RECORD_OVERHEAD;
    } while (count < item->chop.segments && item->offset < message->size &&
             !em_cipher_is_spent(cipher));
    em_workers_run(item->chop.threads, count, seal_segment, records);
    *(message->concealed ? &em_net.counts.concealed_sent : &em_net.counts.sealed) +=
        item->offset - first;
}

static em_outgoing_queue *next_queue(em_peer *peer)
{
    if (!STAILQ_EMPTY(&peer->urgent))
        return &peer->urgent;
    return STAILQ_EMPTY(&peer->queued) ? NULL : &peer->queued;
}

static void fill_out(em_peer *peer)
{
    em_outgoing_queue *queue;
    while (peer->out->end < BATCH_BYTES && (queue = next_queue(peer))) {
        em_outgoing *item = STAILQ_FIRST(queue);
        if (!item->started) {
            seal_envelope(peer, item);
            if (is_announced(item))
                plan_chunks(item);
        }
        if (is_announced(item))
            seal_chunk(peer, item);
        if (item->type != EM_ENVELOPE_FILLER)
            peer->quiet_sweeps_out = 0;
        if (item->offset < item->message.size)
            return;
        STAILQ_REMOVE_HEAD(queue, queue);
        STAILQ_INSERT_TAIL(&peer->sealed, item, queue);
    }
}

static size_t write_out(em_peer *peer)
{
    em_buffer *out = peer->out;
    ssize_t sent = em_net.config.wire->send(peer->link->stream, out->bytes + out->start,
                                            out->end - out->start);
    if (sent < 0)
        em_peer_lost(peer, errno);
    out->start += (size_t)sent;
    if (out->start == out->end) {
        em_buffer_release(&peer->out);
        /* Not sooner: a finished send must arrive even if its sender now leaves the library. */
        STAILQ_CONCAT(&em_net.finished, &peer->sealed);
    }
    return (size_t)sent;
}

bool em_peer_flush(em_peer *peer)
{
    size_t sent = peer->out ? write_out(peer) : 0;
    while (!peer->out && next_queue(peer)) {
        if (sent >= TURN_BYTES || !(peer->out = em_buffer_take())) {
            em_peer_flush_later(peer);
            break;
        }
        fill_out(peer);
        sent += write_out(peer);
    }
    return sent > 0;
}

void em_peer_flush_later(em_peer *peer)
{
    if (peer->is_due)
        return;
    peer->is_due = true;
    STAILQ_INSERT_TAIL(&em_net.due_peers, peer, due);
}

bool em_flush_due_peers(void)
{
    em_peer *peer = STAILQ_FIRST(&em_net.due_peers);
    STAILQ_INIT(&em_net.due_peers);
    bool worked = false;
    while (peer) {
        em_peer *next = STAILQ_NEXT(peer, due);
        peer->is_due = false;
        /* A peer with half a buffer sent waits for the wire to report room. */
        worked |= !peer->out && em_peer_flush(peer);
        peer = next;
    }
    return worked;
}

static void retire_first_finished(bool report)
{
    em_outgoing *item = STAILQ_FIRST(&em_net.finished);
    STAILQ_REMOVE_HEAD(&em_net.finished, queue);
    em_net.unreported--;
    if (report && (item->type == EM_ENVELOPE_INLINE || is_announced(item)))
        em_net.config.callbacks.sent(&item->message);
    free(item);
}

bool em_report_sent(void)
{
    bool any = !STAILQ_EMPTY(&em_net.finished);
    while (!STAILQ_EMPTY(&em_net.finished))
        retire_first_finished(true);
    return any;
}

static em_outgoing *enqueue(em_peer *peer, em_envelope_type type, const em_message *message)
{
    em_outgoing *item = em_net_alloc(sizeof *item + message->header_size);
    *item = (em_outgoing){.message = *message, .type = type};
    if (message->header_size > 0)
        memcpy(item->header, message->header, message->header_size);
    item->message.header = item->header;
    STAILQ_INSERT_TAIL(message->mode == EM_SEND_URGENT ? &peer->urgent : &peer->queued, item,
                       queue);
    em_net.unreported++;
    return item;
}

void em_peer_send_control(em_peer *peer, em_envelope_type type, const em_message *message)
{
    if (peer->close_sent)
        return;
    peer->close_sent = type == EM_ENVELOPE_CLOSE;
    enqueue(peer, type, message);
    em_peer_flush_later(peer);
}

static em_envelope_type choose_envelope(const em_message *message)
{
    if (message->size == 0)
        return EM_ENVELOPE_INLINE;
    if (message->concealed)
        return EM_ENVELOPE_ANNOUNCE_CONCEALED;
    return message->packer || message->size > EM_INLINE_MAX_BYTES ? EM_ENVELOPE_ANNOUNCE
                                                                  : EM_ENVELOPE_INLINE;
}

static bool waits_for_company(em_peer *peer, const em_message *message)
{
    if (peer->burst_epoch != em_net.epoch) {
        peer->burst_epoch = em_net.epoch;
        peer->burst = 0;
    }
    return message->mode == EM_SEND_BATCHABLE && message->size <= BATCH_BYTES / 2 &&
           ++peer->burst > BURST_SINGLE && peer->burst % BURST_BATCH != 0;
}

em_message *em_net_send(int rank, const em_message *message)
{
    em_peer *peer = em_peer_get(rank);
    if (peer->close_sent)
        return NULL;
    em_outgoing *item = enqueue(peer, choose_envelope(message), message);
    if (!peer->link)
        em_dial_start(peer);
    else if (em_net.in_progress || waits_for_company(peer, message))
        em_peer_flush_later(peer);
    else if (!peer->out)
        em_peer_flush(peer);

    if (STAILQ_FIRST(&em_net.finished) != item)
        return &item->message;
    retire_first_finished(false);
    return NULL;
}
