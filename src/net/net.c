/* Start, progress, watching over open connections, and the end. */
#include "net/peer.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/workers.h"

#define READY_STREAMS_MAX 64
#define CREDIT_BUDGET_BYTES ((uint64_t)32 << 20)
#define FIRST_PATIENCE_SECONDS 10.0
/* Between two polls of a rank that is waiting. */
#define LONGEST_GAP_SECONDS 0.05

em_net_state em_net;

static double last_timer_check, next_sweep, next_liveness_check;

static void forbid_use_in_child(void)
{
    em_net.forbidden = "a forked child of a rank cannot call MPI. End it with _exit, or use exec";
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forbid_use_in_child);
}

/* Not through the `fail` callback: in a child that would end the parent's job. */
void em_net_refuse_use(void)
{
    fprintf(stderr, "Encrypted MPICH: %s.\n", em_net.forbidden);
    _exit(1);
}

void em_net_fatal(const char *format, ...)
{
    em_net.forbidden = "MPI was called while the job was ending";
    em_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    em_net.config.callbacks.fail(error.text);
    abort();
}

const char *em_rank_text(int rank, char *text)
{
    em_location location;
    em_net.config.callbacks.locate(rank, &location);
    snprintf(text, EM_RANK_TEXT_BYTES, "rank %d on host %s", rank, location.host);
    return text;
}

void em_peer_forged(const em_peer *peer)
{
    char from[EM_RANK_TEXT_BYTES], to[EM_RANK_TEXT_BYTES];
    em_net_fatal("authentication failed for a record from %s to %s: the network changed, replayed "
                 "or dropped data. None of it reached the program. Check the path between these "
                 "hosts for tampering or faulty hardware.",
                 em_rank_text(peer->rank, from), em_rank_text(em_net.config.rank, to));
}

void em_peer_lost(const em_peer *peer, int error_number)
{
    /* Usually the peer has aborted. The launcher should get to report that, not this echo of it. */
    sleep(2);
    char far[EM_RANK_TEXT_BYTES], near[EM_RANK_TEXT_BYTES];
    em_net_fatal("%s lost its connection to %s (%s): that rank ended without MPI_Finalize, or the "
                 "network cut the connection. Look for that rank's own error first.",
                 em_rank_text(em_net.config.rank, near), em_rank_text(peer->rank, far),
                 error_number == EPIPE ? "no authenticated close" : strerror(error_number));
}

void *em_net_alloc(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        em_net_fatal("out of memory. Use fewer ranks per node, or fewer outstanding messages.");
    return memory;
}

em_peer *em_peer_get(int rank)
{
    em_net_check_usable();
    em_peer *peer = em_net.peers[rank];
    if (peer)
        return peer;
    peer = em_net.peers[rank] = em_net_alloc(sizeof *peer);
    *peer = (em_peer){.rank = rank, .open_threads = 1};
    STAILQ_INIT(&peer->urgent);
    STAILQ_INIT(&peer->queued);
    STAILQ_INIT(&peer->sealed);
    LIST_INSERT_HEAD(&em_net.all_peers, peer, all);
    return peer;
}

int em_net_start(const em_net_config *config, em_address *own, em_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    em_net = (em_net_state){.config = *config,
                            .credit_budget = CREDIT_BUDGET_BYTES,
                            .costs.send_seconds = EM_SEND_SECONDS};
    em_net.patience = fmin(FIRST_PATIENCE_SECONDS, config->wire_options.timeout_seconds);
    STAILQ_INIT(&em_net.due_peers);
    STAILQ_INIT(&em_net.finished);
    if (config->wire->start(&config->wire_options, own, error) != 0)
        return -1;
    em_net.peers = calloc((size_t)config->size, sizeof(em_peer *));
    return em_net.peers ? 0 : em_fail(error, "out of memory for a job of %d ranks", config->size);
}

/* The network can drop a connection's last record, or lengthen one so that it never completes, and
 * both ends would then wait for ever. More records turn either into a failed authentication. */
static void expose_stalls(em_peer *peer)
{
    if (++peer->quiet_sweeps_out == 2)
        em_peer_send_control(peer, EM_ENVELOPE_FILLER, &(em_message){.mode = EM_SEND_URGENT});
    if (peer->in && ++peer->quiet_sweeps_in == 2)
        em_peer_send_control(peer, EM_ENVELOPE_STALLED, &(em_message){.mode = EM_SEND_URGENT});
}

static void sweep_peers(double now)
{
    bool check_liveness = now >= next_liveness_check;
    if (check_liveness)
        next_liveness_check = now + em_net.config.wire_options.timeout_seconds / 4.0;
    next_sweep = now + 1;
    em_peer *peer;
    LIST_FOREACH(peer, &em_net.all_peers, all)
    {
        if (!peer->link)
            continue;
        if (check_liveness && em_net.config.wire->is_dead(peer->link->stream))
            em_peer_lost(peer, ETIMEDOUT);
        expose_stalls(peer);
    }
}

static void check_times(void)
{
    double now = em_now_coarse();
    if (now == last_timer_check)
        return;
    em_net.attention += fmin(now - last_timer_check, LONGEST_GAP_SECONDS);
    last_timer_check = now;
    em_link_check_times(now);
    em_dial_check_times(now);
    if (now >= next_sweep)
        sweep_peers(now);
}

static bool serve_wire(void)
{
    em_stream *ready[READY_STREAMS_MAX];
    int count = em_net.config.wire->poll(ready, READY_STREAMS_MAX);
    bool worked = false;
    for (int i = 0; i < count; i++) {
        em_link *link = ready[i] ? ready[i]->owner : NULL;
        if (!link) {
            worked |= em_link_accept_waiting();
        } else if (link->stage != EM_LINK_OPEN) {
            worked |= em_link_advance(link);
        } else {
            em_peer *peer = em_net.peers[link->rank];
            worked |= em_peer_receive(peer);
            worked |= peer->out && em_peer_flush(peer);
        }
    }
    return worked;
}

bool em_net_progress(void)
{
    em_net_check_usable();
    if (em_net.in_progress)
        return false;
    em_net.epoch++;
    em_net.in_progress = true;
    bool worked = em_flush_due_peers();
    worked |= serve_wire();
    check_times();
    em_link_free_dropped();
    /* Replies that the callbacks queued leave together. */
    worked |= em_flush_due_peers();
    while (em_report_sent()) {
        em_flush_due_peers();
        worked = true;
    }
    em_net.in_progress = false;
    return worked;
}

bool em_net_is_in_progress(void)
{
    return em_net.in_progress;
}

bool em_net_is_sending(void)
{
    return em_net.unreported > 0;
}

em_net_counts em_net_count(void)
{
    return em_net.counts;
}

/* Returns true once every connection has closed in both directions. */
static bool close_peers(void)
{
    bool closed = true;
    em_peer *peer;
    LIST_FOREACH(peer, &em_net.all_peers, all)
    {
        if (!peer->link)
            continue;
        em_peer_send_control(peer, EM_ENVELOPE_CLOSE, &(em_message){0});
        closed &= peer->close_received;
    }
    return closed && !em_net_is_sending();
}

void em_net_stop(void (*idle)(void))
{
    while (!close_peers()) {
        if (!em_net_progress())
            idle();
    }
    em_link_stop();
    while (!LIST_EMPTY(&em_net.all_peers)) {
        em_peer *peer = LIST_FIRST(&em_net.all_peers);
        LIST_REMOVE(peer, all);
        em_dial_end(peer);
        if (peer->link)
            em_link_free(peer->link);
        em_buffer_release(&peer->in);
        free(peer);
    }
    em_net.config.wire->stop();
    em_buffer_free_pool();
    em_workers_stop();
    free(em_net.peers);
    em_net.peers = NULL;
}
