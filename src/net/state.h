/* The state that the files behind net.h share.
 *
 * A peer is a rank of some job. A link is one stream and its keys. Several links to a peer may be
 * pending, that is, in their handshakes; the one that opens is the connection. A frame is a record
 * as the wire carries it. */
#ifndef EM_NET_STATE_H
#define EM_NET_STATE_H

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/polled_time.h"
#include "net/buffer.h"
#include "net/config.h"
#include "protocol/envelope.h"
#include "protocol/handshake.h"

#define EM_HEADER_ALIGNMENT 16

/* One call sends or reads this much at most, so that other peers and the other direction get their
 * turn. */
#define EM_TURN_BYTES ((size_t)512 << 10)

typedef struct em_peer em_peer;

typedef enum {
    EM_LINK_DIALING,       /* connector: the hello has not left yet */
    EM_LINK_AWAITS_ANSWER, /* connector */
    EM_LINK_AWAITS_ACCEPT, /* connector: has sent READY, and waits for the listener's */
    EM_LINK_AWAITS_HELLO,  /* listener */
    EM_LINK_AWAITS_READY,  /* listener: `far_end` is only a claim so far */
    EM_LINK_HELD,          /* listener: authentic, but a link of our own is likely to win */
    EM_LINK_OPEN,
    EM_LINK_DROPPED
} em_link_stage;

typedef struct em_link {
    em_net *net;
    em_stream *stream;
    em_session *session;
    em_link_stage stage;
    em_peer_id far_end; /* its rank is -1 while unknown */
    int route;          /* that a connector took */
    double started;     /* a time of em_now_coarse() */
    double polled_at_start, polled_at_last_step;
    size_t filled;
    uint8_t handshake[EM_HELLO_BYTES]; /* the part of a handshake message sent or read so far */
    TAILQ_ENTRY(em_link) pending;
} em_link;

typedef TAILQ_HEAD(em_link_list, em_link) em_link_list;

typedef struct em_outgoing {
    em_message message;
    em_envelope_type type;
    bool started; /* its envelope is sealed */
    uint64_t offset;
    em_chop chop;
    STAILQ_ENTRY(em_outgoing) queue;
    const uint8_t *payload; /* NULL if the `pack` callback has yet to make it */
    uint8_t header[];
} em_outgoing;

typedef STAILQ_HEAD(em_outgoing_queue, em_outgoing) em_outgoing_queue;

/* See coalesce.h. */
typedef struct {
    double last_sent;
    int score;
    bool asks_for_acknowledgement, is_holding;
    bool must_acknowledge; /* the peer's latest envelope asked */
} em_coalescing;

/* It exists once this rank has contacted it or been contacted by it. */
struct em_peer {
    em_net *net;
    em_peer_id id;
    em_link *link; /* NULL until one is open */
    struct em_dial *dial;
    LIST_ENTRY(em_peer) all;

    em_outgoing_queue urgent, queued;
    em_outgoing_queue sealed; /* wholly in `out`, which the wire has yet to take */
    em_outgoing_queue later;  /* for the next connection, while this one closes */
    em_buffer *out;
    bool is_due; /* on the list of peers to flush */
    STAILQ_ENTRY(em_peer) due;
    unsigned burst, burst_epoch; /* sends since the last progress call */
    em_coalescing coalescing;

    em_buffer *in;
    em_sink sink;
    em_record_kind segment_kind;
    int open_threads;

    uint64_t credit, credit_granted, credit_owed;

    int quiet_sweeps_out, quiet_sweeps_in;
    bool close_sent, close_received;
    bool is_gone; /* it or this rank is ending, so messages to it are dropped */

    /* Where a rank of another job listens, as location.h writes it. */
    size_t entry_size;
    char entry[];
};

typedef struct {
    em_net_job config;
    uint8_t answer_value[EM_JOB_VALUE_BYTES], dial_value[EM_JOB_VALUE_BYTES];
    bool has_started;         /* `dial_value` is set */
    em_peer **peers;          /* by rank; NULL if no job has this number */
    em_job_identity identity; /* without a key until there are other jobs */
    bool is_being_left;
} em_known_job;

/* One that the service thread has met, and that the program's next call is to report. */
typedef struct {
    enum { EM_NO_FAILURE, EM_OUT_OF_MEMORY, EM_PEER_FORGED, EM_PEER_LOST } kind;
    const em_peer *peer;
    int error_number;
} em_held_failure;

typedef struct {
    pthread_mutex_t mutex; /* over the whole network */
    int depth;             /* of the program's calls */
    bool has_turn;         /* the mutex's holder is the thread, which must make no callback */
    bool needs_timer;      /* the thread might not look again by itself */
    unsigned seen_epoch;
    double last_queued_send; /* a time of em_now_coarse(), or 0 after a poll */
    em_held_failure failure;

    atomic_int pause; /* in milliseconds */
    atomic_bool is_lock_wanted, is_stopping;
    int timer;
    pid_t process; /* that has the thread, or 0 */
    pthread_t thread;
    jmp_buf on_failure;
} em_service;

struct em_net {
    em_net_config config;
    em_wire *wire;
    em_address address;
    em_known_job *jobs;
    int job_count;
    int known_ranks, open_links; /* of all jobs */
    int parting_links;           /* to other jobs, on which this rank has queued its last record */
    LIST_HEAD(, em_peer) all_peers;

    bool in_progress;
    unsigned epoch; /* counts progress calls */
    em_polled_time polled;
    double next_dial_sweep, next_watch_sweep;
    em_service service;

    STAILQ_HEAD(, em_peer) due_peers;
    em_outgoing_queue finished; /* to report to the `sent` callback */
    size_t unreported;          /* messages between em_net_send and that report */
    em_buffer_pool buffers;
    em_chop_costs costs;
    uint64_t credit_granted; /* to all peers */
    em_net_counts counts;

    LIST_HEAD(, em_dial) dials;
    em_link_list outgoing, incoming, dropped;
    int incoming_count;
    double proof_seconds; /* of polled time, for an incoming link to prove itself */

    /* Envelopes are opened here, placed so that the header after the prefix is aligned. */
    _Alignas(EM_HEADER_ALIGNMENT) uint8_t envelope[EM_HEADER_ALIGNMENT + EM_RECORD_MAX_BODY];
};

#endif
