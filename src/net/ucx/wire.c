/* The ucx wire: streams of bytes over UCP active messages. This file makes streams and polls them.
 * UCX's callbacks only queue, so any call of the wire may drive UCX. */
#ifdef HAVE_UCX
#include "net/wire.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/polled_time.h"
#include "crypto/secret.h"
#include "net/ucx/stream.h"

#define UNACCEPTED_MAX 32768

static em_ucx_stream *admit(em_ucx_wire *wire, const em_ucx_header *header, const uint8_t *payload,
                            size_t size)
{
    if (header->address_size == 0 || header->address_size > EM_ADDRESS_MAX_BYTES ||
        header->address_size >= size || size - header->address_size > EM_UCX_OPENING_MAX_BYTES ||
        header->position != 0 || wire->unaccepted_count == UNACCEPTED_MAX)
        return NULL;
    em_address *origin = malloc(sizeof *origin);
    em_ucx_stream *stream = origin ? em_ucx_table_add(wire, header->stream) : NULL;
    if (!stream) {
        wire->is_out_of_memory = true;
        free(origin);
        return NULL;
    }
    origin->size = header->address_size;
    memcpy(origin->bytes, payload, header->address_size);
    stream->origin = origin;
    return stream;
}

/* A remote host can rewrite the buffers that UCX passes, so the header is read once. */
static ucs_status_t on_message(void *wire, const void *stored, size_t header_size, void *payload,
                               size_t size, const ucp_am_recv_param_t *params)
{
    if (header_size != EM_UCX_HEADER_BYTES || (params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        return UCS_OK;
    em_ucx_header header = em_ucx_header_load(stored);
    em_ucx_stream *stream = em_ucx_table_find(wire, header.stream);
    size_t skipped = 0;
    if (header.kind == EM_UCX_OPEN) {
        stream = stream ? NULL : admit(wire, &header, payload, size);
        skipped = header.address_size;
    }
    bool is_held =
        stream && em_ucx_stream_take(stream, &header, (uint8_t *)payload + skipped, size - skipped,
                                     params->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA);
    return is_held ? UCS_INPROGRESS : UCS_OK;
}

static int ucx_count_routes(const em_address *address)
{
    return address->size > 0;
}

static em_stream *ucx_connect(em_wire *base, const em_address *address, int route)
{
    (void)route;
    em_ucx_wire *wire = (em_ucx_wire *)base;
    uint64_t id;
    em_random(&id, sizeof id);
    em_ucx_path *path = em_ucx_path_take(&wire->paths, address->bytes, address->size);
    if (!path)
        return NULL;
    em_ucx_stream *stream = em_ucx_table_add(wire, id);
    if (!stream) {
        em_ucx_path_release(path);
        return NULL;
    }
    stream->path = path;
    stream->awaits_room = true;
    em_ucx_table_list(stream);
    return &stream->base;
}

static em_stream *ucx_accept(em_wire *base)
{
    em_ucx_wire *wire = (em_ucx_wire *)base;
    for (em_ucx_stream *stream; (stream = TAILQ_FIRST(&wire->unaccepted));) {
        em_ucx_table_unlist(stream);
        stream->path = em_ucx_path_take(&wire->paths, stream->origin->bytes, stream->origin->size);
        if (!stream->path) {
            wire->is_out_of_memory |= errno == ENOMEM;
            em_ucx_table_free(stream);
            continue;
        }
        free(stream->origin);
        stream->origin = NULL;
        em_ucx_table_list(stream);
        return &stream->base;
    }
    errno = wire->is_out_of_memory ? ENOMEM : EAGAIN;
    return NULL;
}

/* A reader that is behind gets to catch up first. One that has stopped may be waiting for the rest
 * of a record, in its only buffer. Or it computes, and the service thread, which reads no messages,
 * is polling. When much has piled up, every stream is therefore offered, and UCX is driven only for
 * a reader that has found one empty. */
static bool may_take_more(em_ucx_wire *wire)
{
    if (wire->unread.bytes < EM_UCX_UNREAD_MAX_BYTES)
        return true;
    if (wire->was_read)
        return false;
    if (wire->unread.bytes < EM_UCX_UNATTENDED_MAX_BYTES || wire->was_found_empty)
        return true;
    wire->offers_all = true;
    em_ucx_table_visit(wire, em_ucx_table_list);
    return false;
}

static void drive(em_ucx_wire *wire)
{
    em_ucx_worker *worker = &wire->worker;
    wire->offers_all = false;
    if (!wire->was_driven && may_take_more(wire)) {
        if (atomic_load_explicit(&worker->wakeup.should_arm, memory_order_relaxed))
            em_ucx_wakeup_arm(&worker->wakeup, worker->handle);
        else
            em_ucp.ucp_worker_progress(worker->handle);
    }
    wire->was_driven = wire->was_read = wire->was_found_empty = false;
    wire->is_out_of_memory |= em_ucx_is_out_of_memory();
    if (em_ucx_paths_have_failed(&wire->paths))
        em_ucx_table_visit(wire, em_ucx_table_list);
}

static int ucx_poll(em_wire *base, em_stream **ready, int capacity)
{
    em_ucx_wire *wire = (em_ucx_wire *)base;
    drive(wire);
    if (wire->bulk)
        em_ucx_table_list(wire->bulk);
    int count = 0;
    if ((wire->unaccepted_count > 0 || wire->is_out_of_memory) && count < capacity)
        ready[count++] = NULL;
    /* Those that stay go to the back, so that all get their turn. */
    em_ucx_stream *last = TAILQ_LAST(&wire->active, em_ucx_stream_list);
    for (em_ucx_stream *next = TAILQ_FIRST(&wire->active); next && count < capacity;) {
        em_ucx_stream *stream = next;
        next = stream == last ? NULL : TAILQ_NEXT(stream, list);
        em_ucx_table_unlist(stream);
        if (stream->is_closed) {
            if (em_ucx_stream_is_finished(stream))
                em_ucx_table_free(stream);
            continue;
        }
        bool is_reported = stream == wire->bulk || em_ucx_stream_has_news(stream) ||
                           (wire->offers_all && stream->is_settled);
        if (is_reported)
            ready[count++] = &stream->base;
        if (is_reported || stream->awaits_room)
            em_ucx_table_list(stream);
    }
    return count;
}

static em_wire *ucx_start(const em_wire_options *options, em_address *own, em_error *error)
{
    static const char no_memory[] = "out of memory for the ucx wire. Raise the limit (ulimit -v).";
    em_ucx_wire *wire = calloc(1, sizeof *wire);
    if (!wire) {
        em_fail(error, no_memory);
        return NULL;
    }
    wire->timeout_seconds = options->timeout_seconds;
    TAILQ_INIT(&wire->unaccepted);
    TAILQ_INIT(&wire->active);
    if (em_ucx_worker_start(&wire->worker, options, on_message, wire, error) == 0) {
        wire->unread.worker = wire->worker.handle;
        *own = wire->worker.address;
        if (em_ucx_paths_start(&wire->paths, wire->worker.handle))
            return (em_wire *)wire;
        em_fail(error, no_memory);
        em_ucx_worker_stop(&wire->worker);
    }
    free(wire);
    return NULL;
}

/* A peer's END shows that it has all that it needs. Waits for each, unless UCX reports that the
 * peer is gone, or the END is lost: nothing acknowledges a last message. */
static void ucx_stop(em_wire *base)
{
    em_ucx_wire *wire = (em_ucx_wire *)base;
    em_stream *ready[2];
    em_polled_time waited = {0};
    while (wire->stream_count > wire->unaccepted_count && !wire->is_out_of_memory &&
           em_polled_time_advance(&waited) < em_ucx_lost_after_seconds(wire)) {
        ucx_poll(base, ready, 2);
        sched_yield();
    }
    em_ucx_table_visit(wire, em_ucx_table_free);
    em_ucx_paths_stop(&wire->paths, wire->timeout_seconds);
    em_ucx_table_visit(wire, em_ucx_table_free); /* those that came meanwhile */
    em_ucx_worker_stop(&wire->worker);
    free(wire);
}

static const char *ucx_interfaces(const em_wire *wire)
{
    return ((const em_ucx_wire *)wire)->worker.devices;
}

/* A progress thread gets none, because every message would cost it the calls that arm UCX. */
static int ucx_descriptor(em_wire *wire, em_wake_for what)
{
    return what == EM_WAKE_FOR_ALL ? -1
                                   : em_ucx_wakeup_request(&((em_ucx_wire *)wire)->worker.wakeup);
}

static void ucx_settle(em_stream *stream)
{
    ((em_ucx_stream *)stream)->is_settled = true;
}

const em_wire_type em_wire_ucx = {.name = "ucx",
                                  .start = ucx_start,
                                  .stop = ucx_stop,
                                  .interfaces = ucx_interfaces,
                                  .count_routes = ucx_count_routes,
                                  .connect = ucx_connect,
                                  .accept = ucx_accept,
                                  .close = em_ucx_stream_close,
                                  .send = em_ucx_stream_send,
                                  .receive = em_ucx_stream_receive,
                                  .poll = ucx_poll,
                                  .is_dead = em_ucx_stream_is_dead,
                                  .descriptor = ucx_descriptor,
                                  .settle = ucx_settle};
#endif
