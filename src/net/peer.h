/* The state that the files behind net.h share. */
#ifndef EM_NET_PEER_H
#define EM_NET_PEER_H

#include <sys/queue.h>

#include "net/buffer.h"
#include "net/chop.h"
#include "net/net.h"
#include "protocol/envelope.h"

typedef enum {
    EM_LINK_DIALING,       /* connector: the hello has not left yet */
    EM_LINK_AWAITS_ANSWER, /* connector */
    EM_LINK_AWAITS_ACCEPT, /* connector: has sent READY, and waits for the listener's */
    EM_LINK_AWAITS_HELLO,  /* listener */
    EM_LINK_AWAITS_READY,  /* listener: `rank` is only a claim so far */
    EM_LINK_HELD,          /* listener: authentic, but a link of our own is likely to win */
    EM_LINK_OPEN,
    EM_LINK_DROPPED
} em_link_stage;

/* One stream and its keys. */
typedef struct em_link {
    em_stream *stream;
    em_session *session;
    em_link_stage stage;
    int rank; /* -1 while unknown */
    double started;
    double attention_at_start, attention_at_last_step; /* readings of em_net.attention */
    size_t filled;
    uint8_t handshake[EM_HELLO_BYTES]; /* the part of a handshake message sent or read so far */
    TAILQ_ENTRY(em_link) pending;
} em_link;

typedef struct em_outgoing {
    em_message message;
    em_envelope_type type;
    bool started; /* its envelope is sealed */
    uint64_t offset;
    em_chop chop;
    STAILQ_ENTRY(em_outgoing) queue;
    uint8_t header[];
} em_outgoing;

typedef STAILQ_HEAD(em_outgoing_queue, em_outgoing) em_outgoing_queue;

/* A rank that this one has contacted or been contacted by. */
typedef struct em_peer {
    int rank;
    em_link *link; /* NULL until one is open */
    struct em_dial *dial;
    LIST_ENTRY(em_peer) all;

    em_outgoing_queue urgent, queued;
    em_outgoing_queue sealed; /* wholly in `out`, which the wire has yet to take */
    em_buffer *out;
    bool is_due; /* on the list of peers to flush */
    STAILQ_ENTRY(em_peer) due;
    unsigned burst, burst_epoch; /* sends since the last progress call */

    em_buffer *in;
    em_sink sink;
    em_record_kind segment_kind;
    int open_threads;

    uint64_t credit, credit_granted, credit_owed;

    int quiet_sweeps_out, quiet_sweeps_in;
    bool close_sent, close_received;
} em_peer;

typedef struct {
    em_net_config config;
    em_peer **peers; /* by rank */
    LIST_HEAD(, em_peer) all_peers;
    STAILQ_HEAD(, em_peer) due_peers;
    em_outgoing_queue finished; /* to report to the `sent` callback */
    size_t unreported;          /* messages between em_net_send and that report */
    /* Why nothing more may be sealed or opened. A forked child would repeat its parent's nonces,
     * and an exit handler after a failure would read on past the bad record. */
    const char *forbidden;
    bool in_progress;
    unsigned epoch;
    /* Seconds spent polling. It stands still while the program computes, so that a rank never
     * blames the far end for its own absence. */
    double attention;
    double patience; /* of `attention`, for an incoming link to prove itself */
    uint64_t credit_budget;
    em_chop_costs costs;
    em_net_counts counts;
} em_net_state;

extern em_net_state em_net;

/* net.c */
_Noreturn void em_net_refuse_use(void);

static inline void em_net_check_usable(void)
{
    if (em_net.forbidden)
        em_net_refuse_use();
}

em_peer *em_peer_get(int rank);
void *em_net_alloc(size_t size);
/* Formats "rank R on host H" into a buffer of EM_RANK_TEXT_BYTES, and returns it. */
#define EM_RANK_TEXT_BYTES (32 + EM_HOST_NAME_BYTES)
const char *em_rank_text(int rank, char *text);
_Noreturn void em_net_fatal(const char *format, ...) EM_PRINTF(1);
_Noreturn void em_peer_forged(const em_peer *peer);
_Noreturn void em_peer_lost(const em_peer *peer, int error_number);

/* link.c */
void em_link_start(em_peer *peer, const em_address *address, int route);
bool em_link_accept_waiting(void);
bool em_link_advance(em_link *link);
/* Dropped links wait for this, because a poll's results may still name them. */
void em_link_free_dropped(void);
void em_link_check_times(double now);
void em_link_free(em_link *link);
void em_link_stop(void);

/* dial.c */
void em_dial_start(em_peer *peer);
/* An attempt ended for `reason`. One that `counts` brings the dialing nearer to giving up. */
void em_dial_failed(em_peer *peer, const char *reason, bool counts);
void em_dial_end(em_peer *peer);
void em_dial_check_times(double now);

/* send.c */
void em_peer_send_control(em_peer *peer, em_envelope_type type, const em_message *message);
void em_peer_flush_later(em_peer *peer);
bool em_peer_flush(em_peer *peer);
bool em_flush_due_peers(void);
bool em_report_sent(void);

/* receive.c */
bool em_peer_receive(em_peer *peer);

#endif
