/* Turns streams into authenticated links.
 *
 *   connector:  hello -->        READY -->
 *   listener:        <-- answer           <-- READY
 *
 * A listener touches no peer before the connector's READY verifies, and a connector sends nothing
 * before the listener's. So until then either may drop the link and no message is lost. When two
 * ranks dial each other at once, the lower rank's link wins. */
#include "net/peer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define READY_BYTES (EM_ENVELOPE_PREFIX_BYTES + EM_RECORD_OVERHEAD)

/* Places for incoming links, beside one for each rank that has yet to connect. */
#define SPARE_PLACES 128

/* When the places are full, how long a link is safe from making room. */
#define GRACE_BEFORE_HELLO_SECONDS 0.25
#define GRACE_AFTER_HELLO_SECONDS 2.0

/* Longer than the grace before a hello, and shorter than any listener's patience. */
#define UNANSWERED_SECONDS 0.5

typedef TAILQ_HEAD(link_list, em_link) link_list;

static link_list outgoing = TAILQ_HEAD_INITIALIZER(outgoing);
static link_list incoming = TAILQ_HEAD_INITIALIZER(incoming);
static link_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
static int incoming_count;
static uint8_t answer_value[EM_JOB_VALUE_BYTES], dial_value[EM_JOB_VALUE_BYTES];

void em_net_answer_with(const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    memcpy(answer_value, job_value, EM_JOB_VALUE_BYTES);
}

void em_net_dial_with(const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    memcpy(dial_value, job_value, EM_JOB_VALUE_BYTES);
}

static em_handshake_terms terms_for(int listener, const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    em_handshake_terms terms = {.key = em_net.config.key,
                                .purpose = EM_PURPOSE_RANKS,
                                .listener_id = (uint32_t)listener,
                                .job_size = (uint32_t)em_net.config.size,
                                .job_id = em_net.config.job_id,
                                .rekey_bytes = em_net.config.rekey_bytes};
    memcpy(terms.job_value, job_value, EM_JOB_VALUE_BYTES);
    return terms;
}

static bool is_outgoing(const em_link *link)
{
    return link->stage <= EM_LINK_AWAITS_ACCEPT;
}

static double seconds_waited(const em_link *link)
{
    return em_net.attention - link->attention_at_start;
}

static em_link *link_new(em_stream *stream, em_link_stage stage, int rank)
{
    em_link *link = em_net_alloc(sizeof *link);
    *link = (em_link){.stream = stream, .stage = stage, .rank = rank, .started = em_now_coarse()};
    link->attention_at_start = link->attention_at_last_step = em_net.attention;
    link->session = em_secret_alloc(sizeof(em_session));
    if (!link->session)
        em_net_fatal("out of memory for a connection's keys. Use fewer ranks per node.");
    stream->owner = link;
    TAILQ_INSERT_TAIL(is_outgoing(link) ? &outgoing : &incoming, link, pending);
    incoming_count += !is_outgoing(link);
    return link;
}

void em_link_free(em_link *link)
{
    em_net.config.wire->close(link->stream);
    em_secret_free(link->session, sizeof(em_session));
    free(link);
}

static void leave_pending(em_link *link, em_link_stage stage)
{
    TAILQ_REMOVE(is_outgoing(link) ? &outgoing : &incoming, link, pending);
    incoming_count -= !is_outgoing(link);
    link->stage = stage;
}

static void drop(em_link *link)
{
    leave_pending(link, EM_LINK_DROPPED);
    TAILQ_INSERT_TAIL(&dropped, link, pending);
}

void em_link_free_dropped(void)
{
    for (em_link *link; (link = TAILQ_FIRST(&dropped));) {
        TAILQ_REMOVE(&dropped, link, pending);
        em_link_free(link);
    }
}

/* With `rank` -1, drops them all. */
static void drop_pending(link_list *list, int rank)
{
    for (em_link *link = TAILQ_FIRST(list), *next; link; link = next) {
        next = TAILQ_NEXT(link, pending);
        if (rank < 0 || link->rank == rank)
            drop(link);
    }
}

void em_link_stop(void)
{
    drop_pending(&outgoing, -1);
    drop_pending(&incoming, -1);
    em_link_free_dropped();
    memset(answer_value, 0, sizeof answer_value);
    memset(dial_value, 0, sizeof dial_value);
}

static const char unauthentic[] = "authentication failed in the handshake";

static void fail(em_link *link, const char *reason, bool counts)
{
    bool was_outgoing = is_outgoing(link);
    drop(link);
    if (was_outgoing)
        em_dial_failed(em_net.peers[link->rank], reason, counts);
}

static bool was_in_time(const em_link *link)
{
    double absence = em_now_coarse() - link->started - seconds_waited(link);
    return absence <= GRACE_BEFORE_HELLO_SECONDS ||
           em_net.attention - link->attention_at_last_step > UNANSWERED_SECONDS;
}

static void fail_ended(em_link *link)
{
    /* Closing is a listener's only answer to what it cannot authenticate, or never gets. It also
     * closes on a connector that was slow, as when it computes, and that is no failure. */
    bool was_closed = errno == EPIPE || errno == ECONNRESET;
    const char *reason =
        was_closed && link->stage != EM_LINK_DIALING ? unauthentic : strerror(errno);
    fail(link, reason, !was_closed || was_in_time(link));
}

/* A new stream has room for a whole handshake. */
static bool write_step(em_link *link, const uint8_t *bytes, size_t size, em_link_stage next)
{
    errno = ENOBUFS;
    if (em_net.config.wire->send(link->stream, bytes, size) != (ssize_t)size) {
        fail_ended(link);
        return false;
    }
    link->stage = next;
    return true;
}

static bool write_ready(em_link *link, em_link_stage next)
{
    uint8_t envelope[EM_ENVELOPE_PREFIX_BYTES] = {EM_ENVELOPE_READY};
    uint8_t frame[READY_BYTES];
    em_record record = {.size = sizeof envelope, .frame = frame, .plain = envelope};
    em_record_seal_next(&link->session->send, &record);
    return write_step(link, frame, sizeof frame, next);
}

static bool is_ready_record(em_link *link)
{
    uint8_t envelope[EM_ENVELOPE_PREFIX_BYTES];
    em_record record = {.plain = envelope};
    return em_record_parse(&record, link->handshake) && record.kind == EM_RECORD_MESSAGE &&
           record.size == sizeof envelope &&
           em_record_open_next(&link->session->receive, &record) &&
           envelope[0] == EM_ENVELOPE_READY;
}

static void open_link(em_link *link)
{
    em_peer *peer = em_peer_get(link->rank);
    leave_pending(link, EM_LINK_OPEN);
    peer->link = link;
    em_net.counts.connections++;
    drop_pending(&outgoing, peer->rank);
    drop_pending(&incoming, peer->rank);
    em_dial_end(peer);
    em_peer_flush_later(peer);
}

static void take_hello(em_link *link)
{
    em_handshake_terms terms = terms_for(em_net.config.rank, answer_value);
    uint8_t answer[EM_ANSWER_BYTES];
    uint32_t rank;
    if (!em_handshake_answer(link->session, &terms, link->handshake, &rank, answer) ||
        rank >= terms.job_size || rank == terms.listener_id) {
        drop(link);
        return;
    }
    link->rank = (int)rank;
    write_step(link, answer, sizeof answer, EM_LINK_AWAITS_READY);
}

static void take_answer(em_link *link)
{
    link->attention_at_last_step = em_net.attention;
    if (em_handshake_finish(link->session, link->handshake))
        write_ready(link, EM_LINK_AWAITS_ACCEPT);
    else
        fail(link, unauthentic, true);
}

static bool own_link_wins(int rank)
{
    em_link *link;
    TAILQ_FOREACH(link, &outgoing, pending)
    {
        if (link->rank == rank && link->stage == EM_LINK_AWAITS_ACCEPT)
            return em_net.config.rank < rank;
    }
    return false;
}

static void take_ready(em_link *link)
{
    bool is_authentic = is_ready_record(link);
    if (is_outgoing(link) && !is_authentic)
        em_peer_forged(em_net.peers[link->rank]);
    else if (is_outgoing(link))
        open_link(link);
    else if (!is_authentic || em_peer_get(link->rank)->link)
        drop(link);
    else if (own_link_wins(link->rank))
        link->stage = EM_LINK_HELD;
    else if (write_ready(link, link->stage))
        open_link(link);
}

static bool send_hello(em_link *link)
{
    ssize_t sent = em_net.config.wire->send(link->stream, link->handshake + link->filled,
                                            EM_HELLO_BYTES - link->filled);
    if (sent < 0) {
        fail_ended(link);
    } else if ((link->filled += (size_t)sent) == EM_HELLO_BYTES) {
        link->filled = 0;
        link->stage = EM_LINK_AWAITS_ANSWER;
        link->attention_at_last_step = em_net.attention;
    }
    return sent != 0;
}

bool em_link_advance(em_link *link)
{
    if (link->stage == EM_LINK_DROPPED)
        return false;
    if (link->stage == EM_LINK_DIALING)
        return send_hello(link);

    size_t size = link->stage == EM_LINK_AWAITS_HELLO    ? EM_HELLO_BYTES
                  : link->stage == EM_LINK_AWAITS_ANSWER ? EM_ANSWER_BYTES
                                                         : READY_BYTES;
    ssize_t got = em_net.config.wire->receive(link->stream, link->handshake + link->filled,
                                              size - link->filled);
    if (got < 0) {
        fail_ended(link);
    } else if ((link->filled += (size_t)got) == size) {
        link->filled = 0;
        if (link->stage == EM_LINK_AWAITS_HELLO)
            take_hello(link);
        else if (link->stage == EM_LINK_AWAITS_ANSWER)
            take_answer(link);
        else
            take_ready(link);
    }
    return got != 0;
}

/* Drops the oldest incoming link whose grace is over, and returns true if there was one. */
static bool make_room(void)
{
    em_link *link;
    TAILQ_FOREACH(link, &incoming, pending)
    {
        if (seconds_waited(link) > (link->stage == EM_LINK_AWAITS_HELLO
                                        ? GRACE_BEFORE_HELLO_SECONDS
                                        : GRACE_AFTER_HELLO_SECONDS)) {
            drop(link);
            return true;
        }
    }
    return false;
}

static bool is_out_of_descriptors(void)
{
    return errno == EMFILE || errno == ENFILE;
}

_Noreturn static void fail_for_descriptors(void)
{
    char self[EM_RANK_TEXT_BYTES];
    em_net_fatal("%s has too few file descriptors: it needs one for each rank on another host that "
                 "it talks to. Raise the hard limit (ulimit -Hn).",
                 em_rank_text(em_net.config.rank, self));
}

static bool has_free_place(void)
{
    return incoming_count + (int)em_net.counts.connections < em_net.config.size + SPARE_PLACES;
}

bool em_link_accept_waiting(void)
{
    int accepted = 0;
    while (accepted < SPARE_PLACES && (has_free_place() || make_room())) {
        em_stream *stream = em_net.config.wire->accept();
        if (!stream && is_out_of_descriptors()) {
            /* Unproven links give way first, so that strangers cannot end the job. */
            if (incoming_count == 0 && TAILQ_EMPTY(&dropped))
                fail_for_descriptors();
            make_room();
        }
        if (!stream)
            break;
        em_link_advance(link_new(stream, EM_LINK_AWAITS_HELLO, -1));
        accepted++;
    }
    return accepted > 0;
}

void em_link_start(em_peer *peer, const em_address *address, int route)
{
    em_stream *stream = em_net.config.wire->connect(address, route);
    if (!stream) {
        if (is_out_of_descriptors() && incoming_count == 0 && TAILQ_EMPTY(&dropped))
            fail_for_descriptors();
        bool counts = !is_out_of_descriptors();
        const char *reason = strerror(errno);
        if (!counts)
            make_room();
        em_dial_failed(peer, reason, counts);
        return;
    }
    em_link *link = link_new(stream, EM_LINK_DIALING, peer->rank);
    em_handshake_terms terms = terms_for(peer->rank, dial_value);
    em_handshake_hello(link->session, &terms, (uint32_t)em_net.config.rank, link->handshake);
    send_hello(link);
}

/* Patience grows with each use, or a connector that polls seldom would never be in time. */
static void drop_idle_links(void)
{
    double patience = em_net.patience;
    for (em_link *link; (link = TAILQ_FIRST(&incoming)) && seconds_waited(link) > patience;) {
        drop(link);
        em_net.patience = 2 * patience;
    }
}

void em_link_check_times(double now)
{
    drop_idle_links();

    /* Only reaching the host is timed: its rank may be computing, and answer hours later. */
    for (em_link *link = TAILQ_FIRST(&outgoing), *next; link; link = next) {
        next = TAILQ_NEXT(link, pending);
        if (now - link->started <= em_net.config.wire_options.timeout_seconds)
            continue;
        if (link->stage == EM_LINK_DIALING ? !send_hello(link)
                                           : em_net.config.wire->is_dead(link->stream))
            fail(link, strerror(ETIMEDOUT), true);
    }
}
