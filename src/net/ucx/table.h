/* The ucx wire's state: its streams, found by id and listed by what they wait for. */
#ifndef EM_NET_UCX_TABLE_H
#define EM_NET_UCX_TABLE_H

#include "net/ucx/inbox.h"
#include "net/ucx/path.h"
#include "net/ucx/worker.h"

#define EM_UCX_BUCKETS 1024

typedef struct em_ucx_wire em_ucx_wire;

typedef struct em_ucx_stream {
    em_stream base;
    em_ucx_wire *wire;
    uint64_t id;
    LIST_ENTRY(em_ucx_stream) bucket;
    em_ucx_path *path;  /* NULL until accepted */
    em_address *origin; /* the connector's address, until then */
    bool is_listed;     /* in `unaccepted` until then, and afterwards in `active` */
    TAILQ_ENTRY(em_ucx_stream) list;
    int error;
    bool is_settled, is_closed, peer_has_closed;

    uint64_t position, limit; /* of sending */
    uint64_t fragments_sent;
    size_t unconfirmed; /* bytes that UCX has taken and the caller has not been told of */
    bool awaits_room;
    int idle_seconds; /* since the last message left */

    em_ucx_inbox inbox;
    uint64_t granted; /* the limit that the peer was last told */
    uint64_t gap_position;
    int gap_seconds;
} em_ucx_stream;

typedef TAILQ_HEAD(em_ucx_stream_list, em_ucx_stream) em_ucx_stream_list;

struct em_ucx_wire {
    em_ucx_worker worker;
    em_ucx_paths paths;
    em_ucx_unread unread;
    int timeout_seconds;
    bool is_out_of_memory; /* which accept reports */

    LIST_HEAD(, em_ucx_stream) buckets[EM_UCX_BUCKETS];
    em_ucx_stream_list unaccepted;
    em_ucx_stream_list active; /* may have something to report */
    int stream_count, unaccepted_count;

    /* The stream that brought the last large fragment. UCX is driven from inside its receive call,
     * so that its next fragment is copied once, straight to the reader. */
    em_ucx_stream *bulk;
    bool was_driven, was_read, was_found_empty; /* since the last poll */
    bool offers_all;                            /* this poll reports every settled stream */
};

/* Returns NULL if there is none. */
em_ucx_stream *em_ucx_table_find(const em_ucx_wire *wire, uint64_t id);

/* Returns NULL if memory runs out. */
em_ucx_stream *em_ucx_table_add(em_ucx_wire *wire, uint64_t id);
void em_ucx_table_free(em_ucx_stream *stream);

/* Puts the stream at the end of its list, unless it is there already. */
void em_ucx_table_list(em_ucx_stream *stream);
void em_ucx_table_unlist(em_ucx_stream *stream);

/* `visit` may free the stream that it is given. */
void em_ucx_table_visit(em_ucx_wire *wire, void (*visit)(em_ucx_stream *));

#endif
