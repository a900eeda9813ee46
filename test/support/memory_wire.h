/* A wire with one stream, whose far end is the test itself. */
#ifndef EM_TEST_MEMORY_WIRE_H
#define EM_TEST_MEMORY_WIRE_H

#include <errno.h>

#include "base/bytes.h"
#include "check.h"
#include "net/net.h"

static em_net *net;

static struct {
    em_stream stream;
    bool knocking, is_open, was_used;
    const uint8_t *unread; /* what the far end has sent */
    size_t unread_size, read_limit;
    size_t written_size; /* counts on past the end of `written` */
    uint8_t written[4096];
} memory;

static inline em_wire *memory_start(const em_wire_options *options, em_address *own,
                                    em_error *error)
{
    (void)options, (void)error;
    own->size = 0;
    memory.knocking = memory.is_open = memory.was_used = false;
    memory.unread_size = memory.written_size = 0;
    memory.read_limit = SIZE_MAX;
    return (em_wire *)&memory;
}

static inline void memory_stop(em_wire *wire)
{
    CHECK(wire == (em_wire *)&memory && !memory.is_open);
}

static inline int memory_count_routes(const em_address *address)
{
    (void)address;
    return 1;
}

static inline em_stream *memory_connect(em_wire *wire, const em_address *address, int route)
{
    (void)wire, (void)address, (void)route;
    errno = ECONNREFUSED;
    if (memory.was_used)
        return NULL;
    memory.is_open = memory.was_used = true;
    memory.stream.owner = NULL;
    return &memory.stream;
}

static inline em_stream *memory_accept(em_wire *wire)
{
    errno = EAGAIN;
    if (!memory.knocking)
        return NULL;
    memory.knocking = false;
    return memory_connect(wire, NULL, 0);
}

static inline void memory_close(em_stream *stream)
{
    CHECK(stream == &memory.stream && memory.is_open);
    memory.is_open = false;
}

static inline ssize_t memory_send(em_stream *stream, const void *bytes, size_t size)
{
    CHECK(stream == &memory.stream && memory.is_open);
    if (memory.written_size + size <= sizeof memory.written)
        memcpy(memory.written + memory.written_size, bytes, size);
    memory.written_size += size;
    return (ssize_t)size;
}

static inline ssize_t memory_receive(em_stream *stream, void *bytes, size_t size)
{
    CHECK(stream == &memory.stream && memory.is_open && size > 0);
    size = em_min_size(size, em_min_size(memory.unread_size, memory.read_limit));
    if (size == 0)
        return 0;
    memcpy(bytes, memory.unread, size);
    memory.unread += size;
    memory.unread_size -= size;
    return (ssize_t)size;
}

static inline int memory_poll(em_wire *wire, em_stream **ready, int capacity)
{
    (void)wire, (void)capacity;
    ready[0] = memory.knocking ? NULL : &memory.stream;
    return memory.knocking || (memory.is_open && memory.unread_size > 0);
}

static inline bool memory_is_dead(em_stream *stream)
{
    (void)stream;
    return false;
}

static const em_wire_type memory_wire = {.name = "memory",
                                         .start = memory_start,
                                         .stop = memory_stop,
                                         .count_routes = memory_count_routes,
                                         .connect = memory_connect,
                                         .accept = memory_accept,
                                         .close = memory_close,
                                         .send = memory_send,
                                         .receive = memory_receive,
                                         .poll = memory_poll,
                                         .is_dead = memory_is_dead};

/* Returns once src/net has read the bytes, or closed the stream. */
static inline void memory_feed(const uint8_t *bytes, size_t size)
{
    memory.unread = bytes;
    memory.unread_size = size;
    do
        em_net_progress(net);
    while (memory.unread_size > 0 && memory.is_open);
}

static inline void memory_locate(void *context, em_peer_id peer, em_location *location)
{
    (void)context, (void)peer;
    *location = (em_location){.host = "memory"};
}

static inline void memory_ignore_sent(void *context, const em_message *message)
{
    (void)context, (void)message;
}

#endif
