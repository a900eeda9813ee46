#ifdef HAVE_UCX
#include "net/ucx/stream.h"

#include <errno.h>

/* A new stream takes a handshake's messages at once, though UCX may still be connecting. */
#define HANDSHAKE_FRAGMENTS 2

/* Until this end has sent them, the other may be a stranger, and can fill only this much. */
#define HANDSHAKE_WINDOW 1024

/* From this size, it pays to guess which stream the next fragment is for. */
#define BULK_MIN_BYTES 4096

/* How many probes an idle stream sends within the timeout. */
#define PROBES_PER_TIMEOUT 8

static int error_of(const em_ucx_stream *stream)
{
    return stream->error ? stream->error : em_ucx_path_error(stream->path);
}

static bool is_valid(const em_ucx_stream *stream, const em_ucx_header *header, size_t size)
{
    bool has_bytes = header->kind == EM_UCX_OPEN || header->kind == EM_UCX_DATA;
    bool fits_handshake = size <= HANDSHAKE_WINDOW && header->position <= HANDSHAKE_WINDOW - size;
    return header->kind <= EM_UCX_LIMIT && has_bytes == (size > 0) &&
           header->limit <= stream->position + EM_UCX_WINDOW &&
           (stream->fragments_sent >= HANDSHAKE_FRAGMENTS || fits_handshake);
}

bool em_ucx_stream_take(em_ucx_stream *stream, const em_ucx_header *header, uint8_t *bytes,
                        size_t size, bool may_hold)
{
    static const int errors[] = {[EM_UCX_INBOX_INVALID] = EPROTO,
                                 [EM_UCX_INBOX_FULL] = ENOBUFS,
                                 [EM_UCX_INBOX_NO_MEMORY] = ENOMEM};
    if (stream->error)
        return false;
    em_ucx_table_list(stream);
    if (!is_valid(stream, header, size)) {
        stream->error = EPROTO;
        return false;
    }
    if (header->limit > stream->limit)
        stream->limit = header->limit;
    stream->peer_has_closed |= header->kind == EM_UCX_END;
    if (header->kind == EM_UCX_LIMIT || stream->is_closed)
        return false;
    if (size >= BULK_MIN_BYTES)
        stream->wire->bulk = stream;
    /* To hold more would make UCX pin another pool of buffers. */
    may_hold &= stream->wire->unread.bytes < EM_UCX_UNREAD_MAX_BYTES;
    em_ucx_inbox_result result =
        em_ucx_inbox_add(&stream->inbox, header->position, bytes, size, may_hold);
    stream->error = errors[result];
    return result == EM_UCX_INBOX_HOLDS;
}

static void send_message(em_ucx_stream *stream, em_ucx_kind kind, const void *bytes, size_t size)
{
    stream->granted = stream->inbox.position + EM_UCX_WINDOW;
    em_ucx_header header = {.stream = stream->id ^ 1,
                            .position = stream->position,
                            .limit = stream->granted,
                            .address_size =
                                kind == EM_UCX_OPEN ? stream->wire->worker.address.size : 0,
                            .kind = kind};
    em_ucx_path_send(stream->path, &header, bytes, size);
    stream->idle_seconds = 0;
}

/* Only a connector has no limit yet, and it gets one fragment without. */
static bool must_open(const em_ucx_stream *stream)
{
    return stream->position == 0 && stream->limit == 0;
}

static bool has_room(const em_ucx_stream *stream)
{
    if (stream->fragments_sent >= HANDSHAKE_FRAGMENTS && em_ucx_path_is_busy(stream->path))
        return false;
    return stream->unconfirmed > 0 || stream->position < stream->limit || must_open(stream);
}

static size_t send_fragment(em_ucx_stream *stream, const uint8_t *bytes, size_t size)
{
    const em_ucx_worker *worker = &stream->wire->worker;
    size = em_min_size(size, must_open(stream) ? EM_UCX_OPENING_MAX_BYTES : worker->fragment_bytes);
    if (must_open(stream)) {
        uint8_t opening[EM_ADDRESS_MAX_BYTES + EM_UCX_OPENING_MAX_BYTES];
        memcpy(opening, worker->address.bytes, worker->address.size);
        memcpy(opening + worker->address.size, bytes, size);
        send_message(stream, EM_UCX_OPEN, opening, worker->address.size + size);
    } else {
        send_message(stream, EM_UCX_DATA, bytes, size);
    }
    stream->position += size + EM_UCX_FRAGMENT_COST;
    stream->fragments_sent++;
    return size;
}

/* A fragment that UCX has only queued would not leave while this rank computes. So it counts as
 * sent only once it has left, when the caller offers the same bytes again. */
ssize_t em_ucx_stream_send(em_stream *base, const void *bytes, size_t size)
{
    em_ucx_stream *stream = (em_ucx_stream *)base;
    size_t sent = 0;
    while (sent < size && !error_of(stream) && has_room(stream)) {
        if (stream->unconfirmed == 0) {
            stream->unconfirmed = send_fragment(stream, (const uint8_t *)bytes + sent, size - sent);
            if (stream->fragments_sent > HANDSHAKE_FRAGMENTS && em_ucx_path_is_busy(stream->path))
                break;
        }
        size_t confirmed = em_min_size(stream->unconfirmed, size - sent);
        stream->unconfirmed -= confirmed;
        sent += confirmed;
    }
    if ((stream->awaits_room = sent < size))
        em_ucx_table_list(stream);
    if (!error_of(stream))
        return (ssize_t)sent;
    errno = error_of(stream);
    return -1;
}

ssize_t em_ucx_stream_receive(em_stream *base, void *bytes, size_t size)
{
    em_ucx_stream *stream = (em_ucx_stream *)base;
    em_ucx_wire *wire = stream->wire;
    em_ucx_inbox *inbox = &stream->inbox;
    inbox->out = bytes;
    inbox->room = size;
    em_ucx_inbox_drain(inbox);
    if (stream == wire->bulk && inbox->room == size &&
        wire->unread.bytes < EM_UCX_UNREAD_MAX_BYTES) {
        em_ucp.ucp_worker_progress(wire->worker.handle);
        wire->was_driven = true;
        em_ucx_inbox_drain(inbox);
    }
    size_t got = size - inbox->room;
    inbox->room = 0;
    wire->was_read |= got > 0;
    wire->was_found_empty |= got == 0 && stream->is_settled;
    if (inbox->position + EM_UCX_WINDOW - stream->granted >= EM_UCX_WINDOW / 4)
        send_message(stream, EM_UCX_LIMIT, "", 0);

    int error = em_ucx_inbox_has_ended(inbox) ? EPIPE : error_of(stream);
    if (got > 0 || !error)
        return (ssize_t)got;
    errno = error;
    return -1;
}

bool em_ucx_stream_has_news(const em_ucx_stream *stream)
{
    return em_ucx_inbox_is_ready(&stream->inbox) || error_of(stream) ||
           (stream->awaits_room && has_room(stream));
}

/* Closing an endpoint can lose what is under way on it, so a stream that got past its handshake
 * stays until the peer has closed too. */
void em_ucx_stream_close(em_stream *base)
{
    em_ucx_stream *stream = (em_ucx_stream *)base;
    if (stream->wire->bulk == stream)
        stream->wire->bulk = NULL;
    if (!must_open(stream))
        send_message(stream, EM_UCX_END, "", 0);
    if (stream->fragments_sent <= HANDSHAKE_FRAGMENTS) {
        em_ucx_table_free(stream);
        return;
    }
    stream->is_closed = true;
    em_ucx_inbox_clear(&stream->inbox);
    em_ucx_table_list(stream);
}

bool em_ucx_stream_is_finished(const em_ucx_stream *stream)
{
    return stream->is_closed && (stream->peer_has_closed || error_of(stream));
}

/* UCX's keepalive runs over UD, which cannot tell a dead rank from a suspended one, and so is told
 * to wait long. A message over RC is acknowledged by the far device, or fails the path. Over TCP
 * the kernel probes. */
static void probe_if_idle(em_ucx_stream *stream)
{
    const em_ucx_wire *wire = stream->wire;
    if (++stream->idle_seconds > wire->timeout_seconds / PROBES_PER_TIMEOUT &&
        !wire->worker.uses_tcp && !em_ucx_path_is_busy(stream->path))
        send_message(stream, EM_UCX_LIMIT, "", 0);
}

/* A dead host shows as an error of the path. This finds a fragment that the network has lost. It
 * counts calls, so that time spent computing or suspended does not count. */
bool em_ucx_stream_is_dead(em_stream *base)
{
    em_ucx_stream *stream = (em_ucx_stream *)base;
    probe_if_idle(stream);
    bool is_same_gap =
        em_ucx_inbox_has_gap(&stream->inbox) && stream->gap_position == stream->inbox.position;
    stream->gap_position = stream->inbox.position;
    stream->gap_seconds = is_same_gap ? stream->gap_seconds + 1 : 0;
    return stream->gap_seconds > em_ucx_lost_after_seconds(stream->wire);
}
#endif
