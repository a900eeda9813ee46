#include "net/output.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/workers.h"
#include "net/failure.h"
#include "net/peer.h"

void em_output_seal_envelope(em_peer *peer, em_outgoing *item)
{
    const em_message *message = &item->message;
    em_record record = {.frame = peer->out->bytes + peer->out->end};
    uint8_t *body = record.plain = em_record_body(record.frame);
    body[0] = (uint8_t)item->type;
    if (peer->coalescing.asks_for_acknowledgement)
        body[0] |= EM_ENVELOPE_ACKNOWLEDGE;
    body[1] = message->handler;
    em_store_le(body + 2, message->header_size, 2);
    memcpy(body + EM_ENVELOPE_PREFIX_BYTES, item->header, message->header_size);
    record.size = EM_ENVELOPE_PREFIX_BYTES + message->header_size;

    uint8_t *rest = body + record.size;
    if (em_outgoing_is_announced(item)) {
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
    peer->out->end += em_record_frame_size(&peer->link->session->send, record.size);
    peer->net->counts.sealed += record.size;
    item->started = true;
}

/* Returns the record for the payload's next bytes, yet to be reserved and sealed. */
static em_record next_segment(const em_peer *peer, const em_outgoing *item)
{
    const em_net_config *config = &peer->net->config;
    const em_message *message = &item->message;
    em_record record = {.kind = EM_RECORD_SEGMENT,
                        .size = em_min_size(item->chop.segment_bytes, message->size - item->offset),
                        .frame = peer->out->bytes + peer->out->end};
    if (message->concealed) {
        record.kind = EM_RECORD_CONCEALED;
        record.plain = (uint8_t *)em_concealed_bytes(message->concealed) + item->offset;
    } else if (!item->payload) {
        record.plain = em_record_body(record.frame);
        record.size =
            config->callbacks.pack(config->context, message->packer, record.plain, record.size);
    } else {
        record.plain = (uint8_t *)item->payload + item->offset;
    }
    return record;
}

static void seal_segment(void *records, int index)
{
    em_record_seal((em_record *)records + index);
}

void em_output_seal_chunk(em_peer *peer, em_outgoing *item)
{
    em_cipher *cipher = &peer->link->session->send;
    em_record records[EM_THREADS_MAX];
    uint64_t first = item->offset;
    int count = 0;
    do {
        em_record *record = &records[count++];
        *record = next_segment(peer, item);
        em_record_reserve(cipher, record);
        item->offset += record->size;
        peer->out->end += em_record_frame_size(cipher, record->size);
    } while (count < item->chop.segments && item->offset < item->message.size &&
             !em_cipher_is_spent(cipher));
    em_workers_run(peer->net->service.has_turn ? 1 : item->chop.threads, count, seal_segment,
                   records);
    em_net_counts *counts = &peer->net->counts;
    *(item->message.concealed ? &counts->concealed_sent : &counts->sealed) += item->offset - first;
}

size_t em_output_write(em_peer *peer)
{
    em_net *net = peer->net;
    em_buffer *out = peer->out;
    ssize_t sent = net->config.wire_type->send(peer->link->stream, out->bytes + out->start,
                                               out->end - out->start);
    if (sent < 0) {
        if (!em_peer_may_vanish(peer))
            em_peer_fail_lost(peer, errno);
        peer->close_received = true;
        sent = (ssize_t)(out->end - out->start);
    }
    out->start += (size_t)sent;
    if (out->start == out->end)
        em_buffer_release(&net->buffers, &peer->out);
    return (size_t)sent;
}
