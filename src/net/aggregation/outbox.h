/* A rank's side of protocol/aggregation.h: the chunks that it has under way. No I/O happens here,
 * and nothing here verifies a sum. */
#ifndef EM_NET_AGGREGATION_OUTBOX_H
#define EM_NET_AGGREGATION_OUTBOX_H

#include <sys/queue.h>

#include "protocol/aggregation.h"

typedef enum {
    EM_CHUNK_TO_OFFER,
    EM_CHUNK_OFFERED,
    EM_CHUNK_TO_SEND,
    EM_CHUNK_LEAVING,
    EM_CHUNK_SENT,    /* the aggregator gets it, whatever this rank does next */
    EM_CHUNK_ANSWERED /* and it is the caller's again */
} em_chunk_state;

typedef struct em_outgoing_chunk {
    em_chunk_id id;
    uint8_t *frame; /* has the tag and the data of the part, which the sum's frame replaces */

    _Atomic em_chunk_state state; /* any thread may read it */
    bool is_in_window;
    TAILQ_ENTRY(em_outgoing_chunk) link;
} em_outgoing_chunk;

typedef struct {
    void *chunks; /* for tsearch */
    int count;
    size_t window_bytes;
    TAILQ_HEAD(, em_outgoing_chunk) queued, leaving;
    enum { EM_NO_PING, EM_PING_QUEUED, EM_PING_SENT } ping; /* the caller may queue one */
} em_outbox;

/* It needs no release once its chunks have been answered. */
void em_outbox_init(em_outbox *outbox);

/* The caller has set the id and the frame. Returns 0, or em_fail(). */
EM_MUST_CHECK int em_outbox_add(em_outbox *outbox, em_outgoing_chunk *chunk, em_error *error);

/* The next frame to send, or NULL. */
const uint8_t *em_outbox_peek(em_outbox *outbox, size_t *size);
void em_outbox_pop(em_outbox *outbox);

/* The socket has taken every frame that was popped. */
void em_outbox_flushed(em_outbox *outbox);

/* Takes a frame from the aggregator. Returns false if it answers nothing that was sent. */
EM_MUST_CHECK bool em_outbox_take(em_outbox *outbox, const uint8_t *frame, size_t size);

#endif
