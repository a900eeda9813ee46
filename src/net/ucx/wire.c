/* The ucx wire: streams of bytes over UCP active messages, each under a window. ucx_frame.h has the
 * framing. UCX's callbacks only queue, so any call here may drive UCX. */
#ifdef HAVE_UCX
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "crypto/secret.h"
#include "net/ucx/inbox.h"
#include "net/ucx/path.h"

#define BUCKETS 1024

/* Streams that wait to be accepted, and the data that each may bring along. */
#define BACKLOG_MAX 32768
#define OPENING_MAX_BYTES 256

/* A new stream takes a handshake's messages at once, though UCX may still be connecting. */
#define HANDSHAKE_PIECES 2

/* Until this end has sent them, the other may be a stranger, and can fill only this much. */
#define HANDSHAKE_WINDOW 1024

/* With this much waiting to be read, further messages stay in the network. */
#define UNREAD_MAX_BYTES ((size_t)2 << 20)

/* From this size, it pays to guess which stream the next piece is for. */
#define BULK_MIN_BYTES 4096

typedef struct ucx_stream {
    em_stream base;
    uint64_t id;
    LIST_ENTRY(ucx_stream) bucket;
    em_ucx_path *path;  /* NULL until accepted */
    em_address *origin; /* the connector's address, until then */
    bool is_listed;     /* in `backlog` until accepted, then in `active` */
    TAILQ_ENTRY(ucx_stream) list;
    int error;
    bool is_closed, peer_has_closed;

    uint64_t position, limit; /* of sending */
    uint64_t pieces_sent;
    size_t unconfirmed; /* bytes that UCX has taken and the caller has not been told of */
    bool awaits_room;

    em_ucx_inbox inbox;
    uint64_t granted; /* the limit that the peer was last told */
    uint64_t gap_position;
    double gap_since;
} ucx_stream;

typedef TAILQ_HEAD(stream_list, ucx_stream) stream_list;

static LIST_HEAD(, ucx_stream) buckets[BUCKETS];
static stream_list backlog = TAILQ_HEAD_INITIALIZER(backlog);
static stream_list active = TAILQ_HEAD_INITIALIZER(active); /* may have something to report */
static int stream_count, backlog_count, timeout_seconds;

/* The stream that brought the last large piece. UCX is driven from inside its receive call, so that
 * its next piece is copied once, straight to the reader. */
static ucx_stream *bulk;
static bool was_driven;

static ucx_stream *find_stream(uint64_t id)
{
    ucx_stream *stream;
    LIST_FOREACH(stream, &buckets[id % BUCKETS], bucket)
    {
        if (stream->id == id)
            return stream;
    }
    return NULL;
}

static ucx_stream *new_stream(uint64_t id)
{
    ucx_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    stream->id = id;
    em_ucx_inbox_init(&stream->inbox);
    LIST_INSERT_HEAD(&buckets[id % BUCKETS], stream, bucket);
    stream_count++;
    return stream;
}

static void activate(ucx_stream *stream)
{
    if (!stream->is_listed)
        TAILQ_INSERT_TAIL(&active, stream, list);
    stream->is_listed = true;
}

static void unlist(ucx_stream *stream)
{
    if (stream->is_listed) {
        TAILQ_REMOVE(stream->path ? &active : &backlog, stream, list);
        backlog_count -= !stream->path;
    }
    stream->is_listed = false;
}

static void free_stream(ucx_stream *stream)
{
    unlist(stream);
    LIST_REMOVE(stream, bucket);
    stream_count--;
    em_ucx_inbox_clear(&stream->inbox);
    if (stream->path)
        em_ucx_path_release(stream->path);
    free(stream->origin);
    free(stream);
}

static void for_each_stream(void (*visit)(ucx_stream *))
{
    for (int i = 0; i < BUCKETS; i++) {
        for (ucx_stream *stream = LIST_FIRST(&buckets[i]), *next; stream; stream = next) {
            next = LIST_NEXT(stream, bucket);
            visit(stream);
        }
    }
}

static int stream_error(const ucx_stream *stream)
{
    return stream->error ? stream->error : em_ucx_path_error(stream->path);
}

static ucx_stream *admit(const em_ucx_header *header, const uint8_t *payload, size_t size)
{
    if (header->address_size == 0 || header->address_size > EM_ADDRESS_MAX_BYTES ||
        header->address_size >= size || size - header->address_size > OPENING_MAX_BYTES ||
        header->position != 0 || backlog_count == BACKLOG_MAX)
        return NULL;
    ucx_stream *stream = new_stream(header->stream);
    if (!stream)
        return NULL;
    if (!(stream->origin = malloc(sizeof *stream->origin))) {
        free_stream(stream);
        return NULL;
    }
    stream->origin->size = header->address_size;
    memcpy(stream->origin->bytes, payload, header->address_size);
    TAILQ_INSERT_TAIL(&backlog, stream, list);
    stream->is_listed = true;
    backlog_count++;
    return stream;
}

static em_ucx_inbox_result take_frame(ucx_stream *stream, const em_ucx_header *header,
                                      uint8_t *bytes, size_t size, bool may_hold)
{
    bool has_piece = header->kind == EM_UCX_OPEN || header->kind == EM_UCX_DATA;
    bool fits_handshake = size <= HANDSHAKE_WINDOW && header->position <= HANDSHAKE_WINDOW - size;
    if (header->kind > EM_UCX_LIMIT || has_piece != (size > 0) ||
        header->limit > stream->position + EM_UCX_WINDOW ||
        (stream->pieces_sent < HANDSHAKE_PIECES && !fits_handshake))
        return EM_UCX_INBOX_INVALID;
    if (header->limit > stream->limit)
        stream->limit = header->limit;
    stream->peer_has_closed |= header->kind == EM_UCX_END;
    if (header->kind == EM_UCX_LIMIT || stream->is_closed)
        return EM_UCX_INBOX_DONE;
    if (size >= BULK_MIN_BYTES)
        bulk = stream;
    return em_ucx_inbox_add(&stream->inbox, header->position, bytes, size, may_hold);
}

/* A remote host can rewrite the buffers that UCX passes, so the header is read once. */
static ucs_status_t on_message(void *unused, const void *stored, size_t header_size, void *payload,
                               size_t size, const ucp_am_recv_param_t *params)
{
    (void)unused;
    if (header_size != EM_UCX_HEADER_BYTES || (params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        return UCS_OK;
    em_ucx_header header = em_ucx_header_load(stored);
    ucx_stream *stream = find_stream(header.stream);
    size_t skipped = 0;
    if (header.kind == EM_UCX_OPEN) {
        stream = stream ? NULL : admit(&header, payload, size);
        skipped = header.address_size;
    }
    if (!stream || stream->error)
        return UCS_OK;
    em_ucx_inbox_result result =
        take_frame(stream, &header, (uint8_t *)payload + skipped, size - skipped,
                   params->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA);
    if (result == EM_UCX_INBOX_INVALID || result == EM_UCX_INBOX_FULL)
        stream->error = result == EM_UCX_INBOX_FULL ? ENOBUFS : EPROTO;
    activate(stream);
    return result == EM_UCX_INBOX_HOLDS ? UCS_INPROGRESS : UCS_OK;
}

static void send_frame(ucx_stream *stream, em_ucx_kind kind, const void *bytes, size_t size)
{
    stream->granted = stream->inbox.position + EM_UCX_WINDOW;
    em_ucx_header header = {.stream = stream->id ^ 1,
                            .position = stream->position,
                            .limit = stream->granted,
                            .address_size = kind == EM_UCX_OPEN ? em_ucx.address.size : 0,
                            .kind = kind};
    em_ucx_path_send(stream->path, &header, bytes, size);
}

/* Only a connector has no limit yet, and it gets one piece without. */
static bool must_open(const ucx_stream *stream)
{
    return stream->position == 0 && stream->limit == 0;
}

static bool has_room(const ucx_stream *stream)
{
    if (stream->pieces_sent >= HANDSHAKE_PIECES && em_ucx_path_is_busy(stream->path))
        return false;
    return stream->unconfirmed > 0 || stream->position < stream->limit || must_open(stream);
}

static size_t send_piece(ucx_stream *stream, const uint8_t *bytes, size_t size)
{
    size = em_min_size(size, must_open(stream) ? OPENING_MAX_BYTES : em_ucx.piece_bytes);
    if (must_open(stream)) {
        uint8_t opening[EM_ADDRESS_MAX_BYTES + OPENING_MAX_BYTES];
        memcpy(opening, em_ucx.address.bytes, em_ucx.address.size);
        memcpy(opening + em_ucx.address.size, bytes, size);
        send_frame(stream, EM_UCX_OPEN, opening, em_ucx.address.size + size);
    } else {
        send_frame(stream, EM_UCX_DATA, bytes, size);
    }
    stream->position += size + EM_UCX_PIECE_COST;
    stream->pieces_sent++;
    return size;
}

/* A piece that UCX has only queued would not leave while this rank computes. So it counts as sent
 * only once it has left, when the caller offers the same bytes again. */
static ssize_t ucx_send(em_stream *base, const void *bytes, size_t size)
{
    ucx_stream *stream = (ucx_stream *)base;
    size_t sent = 0;
    while (sent < size && !stream_error(stream) && has_room(stream)) {
        if (stream->unconfirmed == 0) {
            stream->unconfirmed = send_piece(stream, (const uint8_t *)bytes + sent, size - sent);
            if (stream->pieces_sent > HANDSHAKE_PIECES && em_ucx_path_is_busy(stream->path))
                break;
        }
        size_t confirmed = em_min_size(stream->unconfirmed, size - sent);
        stream->unconfirmed -= confirmed;
        sent += confirmed;
    }
    if ((stream->awaits_room = sent < size))
        activate(stream);
    if (!stream_error(stream))
        return (ssize_t)sent;
    errno = stream_error(stream);
    return -1;
}

static ssize_t ucx_receive(em_stream *base, void *bytes, size_t size)
{
    ucx_stream *stream = (ucx_stream *)base;
    em_ucx_inbox *inbox = &stream->inbox;
    inbox->out = bytes;
    inbox->room = size;
    em_ucx_inbox_drain(inbox);
    if (stream == bulk && inbox->room == size && em_ucx_inbox_total() < UNREAD_MAX_BYTES) {
        em_ucp.ucp_worker_progress(em_ucx.worker);
        was_driven = true;
        em_ucx_inbox_drain(inbox);
    }
    size_t got = size - inbox->room;
    inbox->room = 0;
    if (inbox->position + EM_UCX_WINDOW - stream->granted >= EM_UCX_WINDOW / 4)
        send_frame(stream, EM_UCX_LIMIT, "", 0);

    int error = em_ucx_inbox_has_ended(inbox) ? EPIPE : stream_error(stream);
    if (got > 0 || !error)
        return (ssize_t)got;
    errno = error;
    return -1;
}

static em_stream *ucx_connect(const em_address *address, int route)
{
    (void)route;
    uint64_t id;
    em_random(&id, sizeof id);
    em_ucx_path *path = em_ucx_path_take(address->bytes, address->size);
    if (!path)
        return NULL;
    ucx_stream *stream = new_stream(id);
    if (!stream) {
        em_ucx_path_release(path);
        return NULL;
    }
    stream->path = path;
    stream->awaits_room = true;
    activate(stream);
    return &stream->base;
}

static em_stream *ucx_accept(void)
{
    for (ucx_stream *stream = TAILQ_FIRST(&backlog), *next; stream; stream = next) {
        next = TAILQ_NEXT(stream, list);
        unlist(stream);
        if (!(stream->path = em_ucx_path_take(stream->origin->bytes, stream->origin->size))) {
            free_stream(stream);
            continue;
        }
        free(stream->origin);
        stream->origin = NULL;
        activate(stream);
        return &stream->base;
    }
    errno = EAGAIN;
    return NULL;
}

/* Closing an endpoint can lose what is under way on it, so a stream that got past its handshake
 * stays until the peer has closed too. */
static void ucx_close(em_stream *base)
{
    ucx_stream *stream = (ucx_stream *)base;
    if (bulk == stream)
        bulk = NULL;
    if (!must_open(stream))
        send_frame(stream, EM_UCX_END, "", 0);
    if (stream->pieces_sent <= HANDSHAKE_PIECES) {
        free_stream(stream);
        return;
    }
    stream->is_closed = true;
    em_ucx_inbox_clear(&stream->inbox);
    activate(stream);
}

static bool has_news(const ucx_stream *stream)
{
    return em_ucx_inbox_is_ready(&stream->inbox) || stream_error(stream) ||
           (stream->awaits_room && has_room(stream));
}

static void drive(void)
{
    bool is_behind = false;
    if (em_ucx_inbox_total() >= UNREAD_MAX_BYTES) {
        ucx_stream *stream;
        TAILQ_FOREACH(stream, &active, list)
        is_behind |= em_ucx_inbox_is_ready(&stream->inbox);
    }
    if (!was_driven && !is_behind)
        em_ucp.ucp_worker_progress(em_ucx.worker);
    was_driven = false;
    if (em_ucx_paths_have_failed())
        for_each_stream(activate);
}

static int ucx_poll(em_stream **ready, int capacity)
{
    drive();
    if (bulk)
        activate(bulk);
    int count = 0;
    if (backlog_count > 0 && count < capacity)
        ready[count++] = NULL;
    /* Those that stay go to the back, so that all get their turn. */
    ucx_stream *last = TAILQ_LAST(&active, stream_list), *next = TAILQ_FIRST(&active);
    while (next && count < capacity) {
        ucx_stream *stream = next;
        next = stream == last ? NULL : TAILQ_NEXT(stream, list);
        unlist(stream);
        if (stream->is_closed) {
            if (stream->peer_has_closed || stream_error(stream))
                free_stream(stream);
            continue;
        }
        bool is_reported = stream == bulk || has_news(stream);
        if (is_reported)
            ready[count++] = &stream->base;
        if (is_reported || stream->awaits_room)
            activate(stream);
    }
    return count;
}

/* UCX's keepalive reports dead hosts as errors. This finds a piece that the network has lost. */
static bool ucx_is_dead(em_stream *base)
{
    ucx_stream *stream = (ucx_stream *)base;
    double now = em_now_coarse();
    if (!em_ucx_inbox_has_gap(&stream->inbox)) {
        stream->gap_since = 0;
    } else if (stream->gap_since == 0 || stream->gap_position != stream->inbox.position) {
        stream->gap_since = now;
        stream->gap_position = stream->inbox.position;
    }
    return stream->gap_since > 0 && now - stream->gap_since >= timeout_seconds;
}

static int ucx_start(const em_wire_options *options, em_address *own, em_error *error)
{
    if (em_ucx_worker_start(options, on_message, error) != 0)
        return -1;
    if (!em_ucx_paths_start())
        return em_fail(error, "out of memory for UCX. Use fewer ranks per node.");
    timeout_seconds = options->timeout_seconds;
    *own = em_ucx.address;
    return 0;
}

static void ucx_stop(void)
{
    double deadline = em_now() + timeout_seconds;
    em_stream *ready[2];
    while (stream_count > backlog_count && em_now() < deadline) {
        ucx_poll(ready, 2);
        sched_yield();
    }
    for_each_stream(free_stream);
    em_ucx_paths_stop(deadline);
    for_each_stream(free_stream);
    em_ucx_worker_stop();
}

static const char *ucx_describe(void)
{
    return em_ucx.devices;
}

static int ucx_count_routes(const em_address *address)
{
    return address->size > 0;
}

const em_wire em_wire_ucx = {.name = "ucx",
                             .start = ucx_start,
                             .stop = ucx_stop,
                             .describe = ucx_describe,
                             .count_routes = ucx_count_routes,
                             .connect = ucx_connect,
                             .accept = ucx_accept,
                             .close = ucx_close,
                             .send = ucx_send,
                             .receive = ucx_receive,
                             .poll = ucx_poll,
                             .is_dead = ucx_is_dead};
#endif
