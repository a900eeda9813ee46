#include "net/receive.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/workers.h"
#include "net/coalesce.h"
#include "net/failure.h"
#include "net/peer.h"
#include "net/queue.h"

#define READ_BYTES (EM_RECORD_MAX_BODY + EM_HEADER_MAX_BYTES)

/* The start of a frame is moved to the front of the buffer only while that is cheap. */
#define MOVE_MAX_BYTES 4096

/* Returns true if the buffer starts with a whole frame, and describes it in `record`. Either way,
 * record->size is the frame's size if its header is there, or 0. */
static bool peek_frame(const em_peer *peer, em_record *record)
{
    size_t available = peer->in->end - peer->in->start;
    record->size = 0;
    if (available < EM_RECORD_HEADER_BYTES)
        return false;
    if (!em_record_parse(record, peer->in->bytes + peer->in->start))
        em_peer_fail_forged(peer);
    return available >= em_record_frame_size(&peer->link->session->receive, record->size);
}

static void take_frame(em_peer *peer, em_record *record)
{
    em_record_reserve(&peer->link->session->receive, record);
    peer->in->start += em_record_frame_size(&peer->link->session->receive, record->size);
}

static bool expects_segments(const em_peer *peer)
{
    return peer->sink.received < peer->sink.size;
}

static void begin_payload(em_peer *peer, const uint8_t *envelope, uint8_t *header, uint64_t size)
{
    const em_net_config *config = &peer->net->config;
    peer->sink = (em_sink){.size = size};
    peer->segment_kind =
        envelope[0] == EM_ENVELOPE_ANNOUNCE ? EM_RECORD_SEGMENT : EM_RECORD_CONCEALED;
    peer->open_threads =
        size >= EM_THREADED_MIN_BYTES ? config->callbacks.threads(config->context) : 1;
    config->callbacks.announce(config->context, peer->id, envelope[1], header, &peer->sink);
}

/* A job's own ranks close together. Another job's rank may do so at any time, and is answered. */
static bool take_last_record(em_peer *peer, em_envelope_type type)
{
    peer->close_received = true;
    if (em_is_of_other_job(peer)) {
        peer->is_gone |= type == EM_ENVELOPE_CLOSE;
        em_queue_control(peer, EM_ENVELOPE_PART, &(em_message){0});
    }
    return !expects_segments(peer) && (type == EM_ENVELOPE_CLOSE || em_is_of_other_job(peer));
}

/* Returns false if the envelope, though authentic, breaks the protocol. */
static bool obey_envelope(em_peer *peer, uint8_t *envelope, size_t size)
{
    const em_net_config *config = &peer->net->config;
    if (size < EM_ENVELOPE_PREFIX_BYTES)
        return false;
    uint8_t *header = envelope + EM_ENVELOPE_PREFIX_BYTES;
    size_t header_size = em_load_le(envelope + 2, 2);
    if (header_size > size - EM_ENVELOPE_PREFIX_BYTES)
        return false;
    uint8_t *rest = header + header_size;
    size_t rest_size = size - EM_ENVELOPE_PREFIX_BYTES - header_size;

    peer->coalescing.must_acknowledge = envelope[0] & EM_ENVELOPE_ACKNOWLEDGE;
    envelope[0] &= (uint8_t)~EM_ENVELOPE_ACKNOWLEDGE;
    switch (envelope[0]) {
    case EM_ENVELOPE_INLINE:
        config->callbacks.deliver(config->context, peer->id, envelope[1], header, rest, rest_size);
        return true;
    case EM_ENVELOPE_ANNOUNCE:
    case EM_ENVELOPE_ANNOUNCE_CONCEALED:
        if (rest_size != EM_ENVELOPE_COUNT_BYTES || expects_segments(peer) ||
            em_load_le(rest, rest_size) == 0)
            return false;
        begin_payload(peer, envelope, header, em_load_le(rest, rest_size));
        return true;
    case EM_ENVELOPE_CREDIT:
        if (header_size != EM_ENVELOPE_COUNT_BYTES)
            return false;
        peer->credit += em_load_le(header, header_size);
        return true;
    case EM_ENVELOPE_STALLED:
        em_queue_control(peer, EM_ENVELOPE_FILLER,
                         &(em_message){.mode = EM_SEND_URGENT,
                                       .size = EM_RECORD_MAX_BODY - EM_ENVELOPE_PREFIX_BYTES});
        return true;
    case EM_ENVELOPE_CLOSE:
    case EM_ENVELOPE_PART:
        return take_last_record(peer, envelope[0]);
    default:
        return envelope[0] == EM_ENVELOPE_FILLER;
    }
}

static void open_envelope(em_peer *peer, em_record *record)
{
    record->plain = peer->net->envelope + EM_HEADER_ALIGNMENT - EM_ENVELOPE_PREFIX_BYTES;
    take_frame(peer, record);
    peer->net->counts.opened += record->size;
    if (!em_record_open(record) || !obey_envelope(peer, record->plain, record->size))
        em_peer_fail_forged(peer);
}

typedef struct {
    em_record records[EM_THREADS_MAX];
    bool authentic[EM_THREADS_MAX];
} segment_batch;

static void open_segment(void *context, int index)
{
    segment_batch *batch = context;
    batch->authentic[index] = em_record_open(&batch->records[index]);
}

/* Takes as many whole segments as there are threads to open them, starting with `next`. */
static int gather_segments(em_peer *peer, em_record next, segment_batch *batch)
{
    const em_sink *sink = &peer->sink;
    uint64_t offset = sink->received;
    int count = 0;
    do {
        if (next.size == 0 || next.size > sink->size - offset)
            em_peer_fail_forged(peer);
        next.kind = peer->segment_kind;
        next.plain = offset + next.size <= sink->direct_size ? sink->direct + offset
                                                             : em_record_body(next.frame);
        take_frame(peer, &next);
        batch->records[count++] = next;
        offset += next.size;
    } while (count < peer->open_threads && offset < sink->size &&
             !em_cipher_is_spent(&peer->link->session->receive) && peek_frame(peer, &next) &&
             next.kind == EM_RECORD_SEGMENT);
    return count;
}

static void open_segments(em_peer *peer, const em_record *first)
{
    const em_net_config *config = &peer->net->config;
    segment_batch batch;
    int count = gather_segments(peer, *first, &batch);
    em_workers_run(peer->open_threads, count, open_segment, &batch);
    for (int i = 0; i < count; i++) {
        const em_record *record = &batch.records[i];
        if (!batch.authentic[i])
            em_peer_fail_forged(peer);
        if (record->plain == em_record_body(record->frame))
            config->callbacks.segment(config->context, &peer->sink, record->plain, record->size);
        peer->sink.received += record->size;
        *(record->kind == EM_RECORD_CONCEALED ? &peer->net->counts.concealed_received
                                              : &peer->net->counts.opened) += record->size;
    }
    if (!expects_segments(peer))
        config->callbacks.complete(config->context, &peer->sink);
}

static void open_frames(em_peer *peer)
{
    em_record record;
    while (peek_frame(peer, &record)) {
        if (peer->close_received)
            em_peer_fail_forged(peer);
        if (record.kind == EM_RECORD_MESSAGE)
            open_envelope(peer, &record);
        else
            open_segments(peer, &record);
    }
}

/* Returns how much to read next, and makes room for it. Reads of large frames end just past a
 * frame's end, so that little has to be moved and the buffer's first pages stay in the cache. */
static size_t prepare_read(em_peer *peer)
{
    em_buffer *in = peer->in;
    em_record partial;
    peek_frame(peer, &partial);
    size_t held = in->end - in->start;
    size_t frame_size = em_record_frame_size(&peer->link->session->receive, partial.size);
    size_t wanted = READ_BYTES;
    if (frame_size > READ_BYTES / 4) {
        size_t frames = em_min_size((size_t)peer->open_threads, EM_CHUNK_MAX_BYTES / frame_size);
        wanted = frames * frame_size - held + MOVE_MAX_BYTES / 16;
    }
    if (in->start > 0 && (held <= MOVE_MAX_BYTES || in->start > 2 * READ_BYTES ||
                          in->end + wanted > EM_BUFFER_BYTES)) {
        memmove(in->bytes, in->bytes + in->start, held);
        in->start = 0;
        in->end = held;
    }
    return wanted;
}

bool em_receive_from(em_peer *peer)
{
    if (!peer->in && !(peer->in = em_buffer_take(&peer->net->buffers, EM_RECEIVING)))
        return false;
    size_t total = 0;
    for (bool more = true; more && total < EM_TURN_BYTES;) {
        size_t wanted = prepare_read(peer);
        ssize_t got = peer->net->config.wire_type->receive(peer->link->stream,
                                                           peer->in->bytes + peer->in->end, wanted);
        if (got < 0 && !peer->close_received && !em_peer_may_vanish(peer))
            em_peer_fail_lost(peer, errno);
        if (got <= 0) {
            peer->close_received |= got < 0;
            break;
        }
        peer->in->end += (size_t)got;
        total += (size_t)got;
        peer->quiet_sweeps_in = 0;
        open_frames(peer);
        more = (size_t)got == wanted;
    }
    if (peer->in->start == peer->in->end)
        em_buffer_release(&peer->net->buffers, &peer->in);
    if (total > 0)
        em_coalesce_note_received(peer);
    return total > 0;
}
