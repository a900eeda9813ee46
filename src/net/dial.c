#include "net/dial.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/failure.h"
#include "net/link.h"
#include "net/peer.h"
#include "net/pending.h"
#include "net/queue.h"

/* A route that drops packets gets this head start before the next is tried beside it. */
#define HEAD_START_SECONDS 0.5

/* Then an attempt that has not connected gives way to a new one, because the kernel's own retries
 * grow so far apart that they could miss the end of an outage. */
#define CONNECT_SECONDS 2.0

/* The longest that UCX's TCP transport blocks in a connect. */
#define BLOCKED_MAX_SECONDS 4.0

/* With doubling pauses, these rounds take a little over a second if each fails at once. */
#define QUICK_ROUNDS 8
#define FIRST_PAUSE_SECONDS 0.01

/* Longer than EM_KEPT_BEFORE_HELLO_SECONDS, and shorter than any listener's limit for a proof. */
#define UNANSWERED_SECONDS 0.5

typedef enum {
    UNREACHABLE, /* perhaps only for now */
    SILENT,      /* for the whole timeout, after it had been reached */
    REFUSED,     /* by the far end, which is likely to refuse again */
    OWN_FAULT    /* this rank was too slow, or had no descriptor free */
} failure;

typedef struct em_dial {
    em_peer *peer;
    em_address address;
    int routes, next_route;
    int attempts;        /* under way */
    double next_attempt; /* a time of em_now_coarse() */

    double blocked_seconds;
    double round_start, first_failure; /* readings of waited_seconds() */
    bool round_was_own_fault;
    int failed_rounds, refusals;
    bool gave_up;
    char reason[128];
    LIST_ENTRY(em_dial) all;
} em_dial;

static const char unauthentic[] = "authentication failed in the handshake";

/* Polled time alone would leave out the time for which a connect blocks. */
static double waited_seconds(const em_dial *dial)
{
    return dial->peer->net->polled.seconds + dial->blocked_seconds;
}

static int describe_failure(const em_dial *dial, em_error *error)
{
    const em_peer *peer = dial->peer;
    const char *cure =
        em_is_of_other_job(peer)
            ? "Check that the other job is running and has not disconnected, and that no firewall "
              "blocks it. MPIR_CVAR_PORT_RANGE sets the ports."
        : strcmp(dial->reason, unauthentic) == 0
            ? "The two ranks hold different keys, run different versions or belong to different "
              "jobs, or the network altered the handshake. Give every host the same key file, or "
              "start the job with this installation's mpiexec."
            : "Check that the rank is running and that no firewall blocks it. MPIR_CVAR_PORT_RANGE "
              "sets the ports, and MPIR_CVAR_ENCRYPT_IFACE the interface.";
    return em_fail(error, "%s cannot connect to %s: %s. %s", em_name_own_rank(peer->net).text,
                   em_name_rank(peer->net, peer->id).text, dial->reason, cure);
}

/* The service thread leaves that to the program's next poll. */
static void end_job_if_stuck(const em_dial *dial)
{
    if (!dial->gave_up || !em_queue_has_messages(dial->peer) || dial->peer->net->service.has_turn)
        return;
    em_error error;
    describe_failure(dial, &error);
    em_net_fail(dial->peer->net, "%s", error.text);
}

static bool should_give_up(const em_dial *dial)
{
    double deadline = dial->first_failure + dial->peer->net->config.wire_options.timeout_seconds;
    return dial->refusals >= QUICK_ROUNDS ||
           (dial->refusals > 1 && waited_seconds(dial) > deadline) ||
           dial->round_start > deadline + EM_RECOVERY_SECONDS;
}

static void end_round(em_dial *dial)
{
    dial->first_failure =
        dial->round_was_own_fault ? INFINITY : fmin(dial->first_failure, waited_seconds(dial));
    dial->failed_rounds += !dial->round_was_own_fault;
    dial->gave_up = should_give_up(dial);
    dial->next_attempt =
        em_now_coarse() +
        FIRST_PAUSE_SECONDS * exp2(fmin(dial->failed_rounds, QUICK_ROUNDS - 1) - 1);
    dial->next_route = 0;
    dial->round_was_own_fault = false;
    end_job_if_stuck(dial);
}

static void end_attempt(em_dial *dial, int route, failure kind, const char *reason)
{
    /* The first route is the likeliest, so its failure says the most. Another may lead to some
     * other program, whose refusal means nothing. */
    if (route == 0 || !dial->reason[0])
        snprintf(dial->reason, sizeof dial->reason, "%s", reason);
    dial->refusals += route == 0 && kind == REFUSED;
    dial->round_was_own_fault |= kind == OWN_FAULT;
    if (kind == SILENT)
        dial->first_failure = -INFINITY;
    dial->attempts--;
    if (dial->next_route < dial->routes)
        dial->next_attempt = 0;
    else if (dial->attempts == 0)
        end_round(dial);
}

static em_peer *peer_of(const em_link *link)
{
    return em_peer_find(link->net, link->far_end);
}

static void fail_link(em_link *link, failure kind, const char *reason)
{
    em_pending_drop(link);
    end_attempt(peer_of(link)->dial, link->route, kind, reason);
}

/* A closed port at the start means a permanent firewall rule, which should show at once. Later,
 * when such ports have been seen to work, it is more likely to be temporary. */
static failure judge_error(const em_peer *peer, int error_number)
{
    if (em_pending_relieve_shortage(peer->net, error_number))
        return OWN_FAULT;
    bool is_starting = !peer->net->jobs[peer->id.job].has_started;
    return error_number == ECONNREFUSED && is_starting ? REFUSED : UNREACHABLE;
}

/* A listener closes a link that it cannot authenticate, but also one whose connector is slow, as
 * when that computes between two steps. */
static failure judge_close(const em_link *link)
{
    double absence = em_now_coarse() - link->started - em_link_polled_seconds(link);
    double unanswered = link->net->polled.seconds - link->polled_at_last_step;
    return absence <= EM_KEPT_BEFORE_HELLO_SECONDS || unanswered > UNANSWERED_SECONDS ? REFUSED
                                                                                      : OWN_FAULT;
}

static void fail_ended_link(em_link *link, int error_number)
{
    if (error_number != EPIPE && error_number != ECONNRESET)
        fail_link(link, judge_error(peer_of(link), error_number), strerror(error_number));
    else
        fail_link(link, judge_close(link),
                  link->stage == EM_LINK_DIALING ? strerror(error_number) : unauthentic);
}

bool em_dial_advance(em_link *link)
{
    em_link_step step = em_link_advance(link);
    if (step == EM_STEP_PROVEN)
        em_dial_finish(em_pending_open(link));
    else if (step == EM_STEP_ENDED)
        fail_ended_link(link, errno);
    else if (step == EM_STEP_FORGED && link->stage == EM_LINK_AWAITS_ANSWER)
        fail_link(link, REFUSED, unauthentic);
    else if (step == EM_STEP_FORGED) /* The listener has opened it, and may have sent messages. */
        em_peer_fail_forged(peer_of(link));
    return step != EM_STEP_NONE;
}

static void try_next_route(em_dial *dial)
{
    em_net *net = dial->peer->net;
    int route = dial->next_route++;
    if (route == 0)
        dial->round_start = waited_seconds(dial);
    double start = em_now_coarse();
    em_stream *stream = net->config.wire_type->connect(net->wire, &dial->address, route);
    int error_number = errno;
    dial->blocked_seconds += fmin(em_now_coarse() - start, BLOCKED_MAX_SECONDS);
    dial->next_attempt = start + HEAD_START_SECONDS;
    dial->attempts++;
    if (!stream) {
        end_attempt(dial, route, judge_error(dial->peer, error_number), strerror(error_number));
        return;
    }
    em_link *link = em_link_new_outgoing(net, stream, dial->peer->id);
    link->route = route;
    em_pending_add(link);
    em_dial_advance(link);
}

static void new_dial(em_peer *peer)
{
    em_net *net = peer->net;
    em_location location;
    em_net_locate(net, peer->id, &location);
    em_dial *dial = peer->dial = em_net_alloc(net, sizeof *dial);
    *dial = (em_dial){.peer = peer,
                      .address = location.address,
                      .routes = net->config.wire_type->count_routes(&location.address),
                      .first_failure = INFINITY};
    LIST_INSERT_HEAD(&net->dials, dial, all);
    if (dial->routes > 0) {
        try_next_route(dial);
        return;
    }
    snprintf(dial->reason, sizeof dial->reason, "the launcher gave no usable address for it");
    dial->gave_up = true;
}

void em_dial_start(em_peer *peer)
{
    if (!peer->dial)
        new_dial(peer);
    end_job_if_stuck(peer->dial);
}

int em_dial_probe(em_peer *peer, em_error *error)
{
    em_dial_start(peer);
    if (!peer->dial->gave_up && peer->dial->failed_rounds < QUICK_ROUNDS)
        return 0;
    describe_failure(peer->dial, error);
    if (!em_queue_has_messages(peer))
        em_dial_cancel(peer);
    return -1;
}

void em_dial_finish(em_peer *peer)
{
    em_dial_cancel(peer);
    em_queue_flush_later(peer);
}

void em_dial_cancel(em_peer *peer)
{
    if (!peer->dial)
        return;
    em_pending_drop_peer(&peer->net->outgoing, peer->id);
    LIST_REMOVE(peer->dial, all);
    free(peer->dial);
    peer->dial = NULL;
}

void em_dial_check_times(em_net *net)
{
    for (em_link *link = TAILQ_FIRST(&net->outgoing), *next; link; link = next) {
        next = TAILQ_NEXT(link, pending);
        if (link->stage == EM_LINK_DIALING && em_link_polled_seconds(link) > CONNECT_SECONDS &&
            !em_dial_advance(link))
            fail_link(link, UNREACHABLE, strerror(ETIMEDOUT));
    }
    em_dial *dial;
    LIST_FOREACH(dial, &net->dials, all)
    {
        while (!dial->gave_up && dial->next_route < dial->routes &&
               net->polled.last_poll >= dial->next_attempt)
            try_next_route(dial);
        end_job_if_stuck(dial);
    }
}

void em_dial_sweep(em_net *net)
{
    for (em_link *link = TAILQ_FIRST(&net->outgoing), *next; link; link = next) {
        next = TAILQ_NEXT(link, pending);
        if (link->stage != EM_LINK_DIALING && net->config.wire_type->is_dead(link->stream))
            fail_link(link, SILENT, strerror(ETIMEDOUT));
    }
}
