/* Finds a working route to a peer: tries each that its address offers, a few times over. */
#include "net/peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* A route that swallows packets gets this head start before the next is tried beside it. */
#define HEAD_START_SECONDS 0.5

/* Rounds over all routes, with doubling pauses: a little over a second if each fails at once. */
#define ROUNDS 8
#define FIRST_PAUSE_SECONDS 0.01

typedef struct em_dial {
    em_peer *peer;
    em_address address;
    int routes, next_route;
    int attempts; /* under way */
    int failed_rounds;
    bool round_counts;
    bool gave_up;
    double started, next_attempt;
    char reason[128];
    LIST_ENTRY(em_dial) all;
} em_dial;

static LIST_HEAD(, em_dial) dials;

static int describe_failure(const em_dial *dial, em_error *error)
{
    char near[EM_RANK_TEXT_BYTES], far[EM_RANK_TEXT_BYTES];
    const char *cure =
        strstr(dial->reason, "authentication")
            ? "The two ranks hold different keys, run different versions or belong to different "
              "jobs, or the network altered the handshake. Give every host the same key file, or "
              "start the job with this installation's mpiexec."
            : "Check that the rank is running and that no firewall blocks it. MPIR_CVAR_PORT_RANGE "
              "sets the ports, and MPIR_CVAR_ENCRYPT_IFACE the interface.";
    return em_fail(error, "%s cannot connect to %s: %s. %s", em_rank_text(em_net.config.rank, near),
                   em_rank_text(dial->peer->rank, far), dial->reason, cure);
}

static void fail_if_needed(const em_dial *dial)
{
    em_error error;
    if (!dial->gave_up || (STAILQ_EMPTY(&dial->peer->queued) && STAILQ_EMPTY(&dial->peer->urgent)))
        return;
    describe_failure(dial, &error);
    em_net_fatal("%s", error.text);
}

static void try_next_route(em_dial *dial)
{
    dial->attempts++;
    dial->next_attempt = em_now_coarse() + HEAD_START_SECONDS;
    em_link_start(dial->peer, &dial->address, dial->next_route++);
}

static void end_round(em_dial *dial)
{
    dial->failed_rounds += dial->round_counts;
    bool timed_out = dial->round_counts &&
                     em_now_coarse() - dial->started > em_net.config.wire_options.timeout_seconds;
    dial->gave_up = dial->failed_rounds == ROUNDS || (timed_out && dial->failed_rounds > 1);
    dial->next_attempt = em_now_coarse() + FIRST_PAUSE_SECONDS * (1 << dial->failed_rounds) / 2;
    dial->next_route = 0;
    dial->round_counts = true;
    fail_if_needed(dial);
}

void em_dial_failed(em_peer *peer, const char *reason, bool counts)
{
    em_dial *dial = peer->dial;
    /* The first route is the likeliest, so its failure says the most. */
    if (dial->next_route == 1 || !dial->reason[0])
        snprintf(dial->reason, sizeof dial->reason, "%s", reason);
    dial->round_counts &= counts;
    dial->attempts--;
    if (dial->next_route < dial->routes)
        dial->next_attempt = 0;
    else if (dial->attempts == 0)
        end_round(dial);
}

void em_dial_start(em_peer *peer)
{
    if (peer->dial) {
        fail_if_needed(peer->dial);
        return;
    }
    em_location location;
    em_net.config.callbacks.locate(peer->rank, &location);
    em_dial *dial = peer->dial = em_net_alloc(sizeof *dial);
    *dial = (em_dial){.peer = peer,
                      .address = location.address,
                      .routes = em_net.config.wire->count_routes(&location.address),
                      .round_counts = true,
                      .started = em_now_coarse()};
    LIST_INSERT_HEAD(&dials, dial, all);
    if (dial->routes > 0) {
        try_next_route(dial);
        return;
    }
    snprintf(dial->reason, sizeof dial->reason, "the launcher gave no usable address for it");
    dial->gave_up = true;
    fail_if_needed(dial);
}

void em_dial_end(em_peer *peer)
{
    if (!peer->dial)
        return;
    LIST_REMOVE(peer->dial, all);
    free(peer->dial);
    peer->dial = NULL;
}

void em_dial_check_times(double now)
{
    em_dial *dial;
    LIST_FOREACH(dial, &dials, all)
    {
        while (!dial->gave_up && dial->next_route < dial->routes && now >= dial->next_attempt)
            try_next_route(dial);
    }
}

int em_net_probe(int rank, em_error *error)
{
    if (rank == em_net.config.rank)
        return 1;
    em_peer *peer = em_peer_get(rank);
    if (peer->link)
        return 1;
    em_dial_start(peer);
    return peer->dial->gave_up ? describe_failure(peer->dial, error) : 0;
}
