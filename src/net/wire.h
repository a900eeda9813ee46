/* A wire carries streams of opaque bytes, in order, between ranks. It is trusted with nothing: all
 * that it is given is handshake messages and sealed records, and all that it delivers is verified
 * above it. Calls never block, and come from one thread at a time. */
#ifndef EM_NET_WIRE_H
#define EM_NET_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define EM_ADDRESS_MAX_BYTES 2048

/* After an outage, hosts need this long to find each other's hardware addresses again. */
#define EM_RECOVERY_SECONDS 1.0

/* A started wire. Each type casts it to a struct of its own. */
typedef struct em_wire em_wire;

/* Each type's own struct for a stream begins with this. */
typedef struct {
    void *owner; /* the caller's; NULL on a stream that has just been accepted */
} em_stream;

/* Where a rank listens. Others learn it through the launcher, so it may have been forged. */
typedef struct {
    size_t size;
    uint8_t bytes[EM_ADDRESS_MAX_BYTES];
} em_address;

typedef struct {
    const char *interface;   /* "" to choose */
    int port_low, port_high; /* 0 for any */
    bool single_host;        /* no other host needs to reach this one */
    int timeout_seconds;     /* a shorter outage ends no stream */
    bool allow_ucx_tcp;      /* MPIR_CVAR_ENCRYPT_UCX_TCP: see docs/ucx.md */
} em_wire_options;

typedef enum {
    EM_WAKE_FOR_ALL,
    EM_WAKE_WITHOUT_MESSAGES /* not for bytes or an end on a stream that has been settled */
} em_wake_for;

typedef struct {
    const char *name;

    /* Starts listening. Returns NULL and fills `error` on failure. */
    em_wire *(*start)(const em_wire_options *options, em_address *own, em_error *error);
    /* Called once every stream is closed. Frees the wire. */
    void (*stop)(em_wire *wire);
    /* The interfaces or devices in use, for people. */
    const char *(*interfaces)(const em_wire *wire);

    /* For a wire that was started for a single host: lets other hosts reach it too, and gives the
     * address for them. Left out if every address already serves them. */
    int (*widen)(em_wire *wire, const em_wire_options *options, em_address *own, em_error *error);

    /* An address offers one or more routes, the likeliest first; none if it is malformed. */
    int (*count_routes)(const em_address *address);
    /* Starts to connect. The stream is reported by poll once it can be written or has failed.
     * Returns NULL and sets errno on failure. Here and from `send`, ECONNREFUSED means that the far
     * host has answered, and nothing listens there. */
    em_stream *(*connect)(em_wire *wire, const em_address *address, int route);
    /* Returns the next incoming stream, or NULL with errno set: EAGAIN if there is none. */
    em_stream *(*accept)(em_wire *wire);
    /* Bytes already sent are still delivered. */
    void (*close)(em_stream *stream);

    /* Both return how many bytes moved, 0 if none can now, or -1 with errno set once the stream has
     * ended (EPIPE if the peer closed it). `bytes` is not used after the return. After a short
     * send, poll reports the stream when there is room again, and the caller must then offer the
     * same remaining bytes. */
    ssize_t (*send)(em_stream *stream, const void *bytes, size_t size);
    ssize_t (*receive)(em_stream *stream, void *bytes, size_t size);

    /* Drives the wire. Lists up to `capacity` streams that have bytes, room or an end to report,
     * and returns their number. A NULL entry means that accept has work. */
    int (*poll)(em_wire *wire, em_stream **ready, int capacity);
    /* True if the far host has been out of reach for longer than the timeout. Called at most once a
     * second. */
    bool (*is_dead)(em_stream *stream);

    /* A wire may leave out these two, and a thread that waits for it then wakes on a timer. The
     * first returns a descriptor that is readable, from the next poll on and for some thousands,
     * while poll has something to report. Any thread may call it at any time. The second says that
     * a stream's handshake is over. */
    int (*descriptor)(em_wire *wire, em_wake_for what);
    void (*settle)(em_stream *stream);

    /* A wire may leave out these two as well. While the first is on, short sends may wait until all
     * earlier ones are acknowledged. The second acknowledges what has been received, at once. */
    void (*coalesce)(em_stream *stream, bool is_on);
    void (*acknowledge)(em_stream *stream);
} em_wire_type;

/* Returns -1 if the wire has none. */
static inline int em_wire_descriptor(const em_wire_type *type, em_wire *wire, em_wake_for what)
{
    return type->descriptor ? type->descriptor(wire, what) : -1;
}

extern const em_wire_type em_wire_tcp;
#ifdef HAVE_UCX
extern const em_wire_type em_wire_ucx;
#endif

#endif
