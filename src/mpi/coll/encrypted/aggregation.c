#include "mpi/coll/encrypted/aggregation.h"

#include "job/abort.h"
#include "job/agreement.h"
#include "job/mpich.h"
#include "job/report.h"
#include "mpi/coll/encrypted/protection/aggregator.h"
#include "mpid/sealed/also_awaited.h"

#define SETTING "MPIR_CVAR_ENCRYPT_AGGREGATOR"

static int find_aggregator(const em_membership *own)
{
    const char *name = MPIR_CVAR_ENCRYPT_AGGREGATOR, *path = MPIR_CVAR_ENCRYPT_ROSTER;
    int party = em_roster_find(own->roster, name);
    if (party < 0)
        em_abort(SETTING " is \"%.80s\", but the roster %s has no such name.", name, path);
    if (party == own->party)
        em_abort("MPIR_CVAR_ENCRYPT_IDENTITY is the aggregator's own. Make one for this job with "
                 "'empich identity', and add its line to the roster.");
    if (!own->roster->parties[party].port)
        em_abort("the roster %s gives the aggregator %s no address. Add HOST:PORT to its line.",
                 path, name);
    return party;
}

static void connect_as(em_roster *roster, em_identity *identity)
{
    em_error error;
    /* A timeout that is out of range is refused when the network starts. */
    em_membership own = {.roster = roster,
                         .identity = identity,
                         .purpose = EM_PURPOSE_AGGREGATOR,
                         .timeout_seconds = MPL_MAX(MPIR_CVAR_ENCRYPT_TIMEOUT, 1)};
    if (em_roster_read(roster, MPIR_CVAR_ENCRYPT_ROSTER, &error) != 0 ||
        em_identity_read(identity, MPIR_CVAR_ENCRYPT_IDENTITY, &error) != 0 ||
        (own.party = em_identity_find(identity, roster, &error)) < 0)
        em_abort("%s", error.text);
    int party = find_aggregator(&own);
    if (!(em_aggregator = em_client_connect(&own, party, &error)))
        em_abort("%s", error.text);

    char terms[2 * EM_PARTY_NAME_BYTES + 32];
    snprintf(terms, sizeof terms, "%s, with the identity %s", roster->parties[party].name,
             roster->parties[own.party].name);
    em_agree_on(SETTING, terms);
    em_report_fact("aggregator", roster->parties[party].name);
}

void em_aggregation_start(void)
{
    if (!MPIR_CVAR_ENCRYPT_AGGREGATOR[0]) {
        em_agree_on(SETTING, "none");
        return;
    }
    if (!MPIR_CVAR_ENCRYPT_ROSTER[0] || !MPIR_CVAR_ENCRYPT_IDENTITY[0])
        em_abort(SETTING " is set, so set MPIR_CVAR_ENCRYPT_ROSTER to the roster's file, and "
                         "MPIR_CVAR_ENCRYPT_IDENTITY to this job's identity file.");
    em_roster *roster = em_alloc(sizeof *roster);
    em_identity *identity = em_secret_alloc(sizeof *identity);
    if (!identity)
        em_out_of_memory();
    connect_as(roster, identity);
    em_secret_free(identity, sizeof *identity);
    MPL_direct_free(roster);
    em_also_await(em_aggregator_awaits);
}

void em_aggregation_stop(void)
{
    if (!em_aggregator)
        return;
    em_client_bytes bytes = em_client_count_bytes(em_aggregator);
    em_report_count("aggregator", "calls", 0); /* counters.c adds to it, if there were any */
    em_report_count("aggregator", "bytes_masked", bytes.masked);
    em_report_count("aggregator", "bytes_sent", bytes.sent);
    em_report_count("aggregator", "bytes_received", bytes.received);
    em_also_await(NULL);
    em_client_close(em_aggregator);
    em_aggregator = NULL;
}
