#include "private/federation/call.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "crypto/kdf.h"
#include "private/errors.h"
#include "private/federation/background.h"
#include "private/federation/lane.h"
#include "private/federation/ranks.h"

typedef struct em_call {
    uint64_t sequence, fingerprint;
    const char *name;
    em_lane *lane; /* this rank's, if the call uses it */
    bool is_synced;
    em_failure refusal; /* of this call */
    em_failure failure; /* for good */
    bool is_broken;     /* all of the party's ranks know of a failure */
} em_call;

/* Of several ranks' troubles, the party reports the one that says most. */
enum { WELL, REFUSED, LINK_LOST, FAILED };

em_call *em_call_new(void)
{
    return calloc(1, sizeof(em_call));
}

static const em_failure *failure_of(const em_federation *federation)
{
    const em_failure *failure = &federation->call->failure;
    return failure->error_class == MPI_SUCCESS && federation->own_lane
               ? em_lane_failure(federation->own_lane)
               : failure;
}

bool em_call_has_failed(const em_federation *federation)
{
    return failure_of(federation)->error_class != MPI_SUCCESS;
}

void em_call_fail(em_federation *federation, int error_class, const em_error *reason)
{
    if (em_call_has_failed(federation))
        return;
    federation->call->failure = (em_failure){error_class, *reason};
    if (federation->own_lane)
        em_lane_fail(federation->own_lane, &federation->call->failure);
}

static void fail_party(em_federation *federation, int error_class, const char *what)
{
    em_error error;
    em_fail(&error, "the ranks of party '%s' %s", federation->names[federation->party], what);
    em_call_fail(federation, error_class, &error);
    federation->call->is_broken = true;
}

static int weigh_trouble(const em_federation *federation)
{
    int error_class = failure_of(federation)->error_class;
    if (error_class == MPI_SUCCESS)
        return federation->call->refusal.error_class == MPI_SUCCESS ? WELL : REFUSED;
    return error_class == EM_ERR_LINK_LOST ? LINK_LOST : FAILED;
}

/* Tells every rank, and every lane tells the other parties. */
static void spread_trouble(em_federation *federation)
{
    em_call *call = federation->call;
    int weight = weigh_trouble(federation);
    em_failure trouble = weight == REFUSED ? call->refusal : *failure_of(federation);
    call->is_broken = em_ranks_choose_failure(federation, weight, &trouble) > REFUSED;
    *(call->is_broken ? &call->failure : &call->refusal) = trouble;
    if (federation->own_lane && call->is_broken)
        em_lane_fail(federation->own_lane, &trouble);
    else if (federation->own_lane)
        em_lane_refuse(federation->own_lane, call->sequence, &trouble);
}

/* Whether every rank is well and has this `fingerprint`. */
static bool agree(em_federation *federation, uint64_t fingerprint, uint64_t *number)
{
    uint64_t sums[] = {weigh_trouble(federation) != WELL, fingerprint, *number};
    if (em_ranks_add(federation, sums, 3) != MPI_SUCCESS)
        fail_party(federation, MPI_ERR_OTHER, "cannot reach each other");
    else if (sums[0] > 0)
        spread_trouble(federation);
    else if (sums[1] != fingerprint * (uint64_t)federation->ranks)
        fail_party(federation, MPI_ERR_NOT_SAME,
                   "made different calls. All must give the same count, type, operation and bound");
    *number = sums[2];
    return !federation->call->is_broken && federation->call->refusal.error_class == MPI_SUCCESS;
}

static uint64_t fingerprint_of(const em_notice *terms)
{
    uint8_t hash[EM_HASH_BYTES];
    em_hash(hash, terms, EM_NOTICE_TERMS_BYTES, "", 0);
    return em_load_le(hash, sizeof(uint64_t));
}

static em_call *start_call(em_federation *federation, const char *name)
{
    em_background_finish(federation);
    em_call *call = federation->call;
    call->sequence++;
    call->name = name;
    call->lane = NULL;
    call->is_synced = true; /* unless it begins */
    call->refusal.error_class = MPI_SUCCESS;
    return call;
}

bool em_call_begin_and_add(em_federation *federation, const em_terms *terms, uint64_t *number)
{
    em_call *call = start_call(federation, terms->name);
    em_notice notice;
    em_notice_of_terms(&notice, call->sequence, terms);
    call->fingerprint = fingerprint_of(&notice);
    if (call->is_broken || !agree(federation, call->fingerprint, number))
        return false;
    call->is_synced = false;
    if (federation->own_lane && (federation->lane == 0 || federation->lane < terms->lanes)) {
        call->lane = federation->own_lane;
        em_lane_begin(call->lane, &notice);
    }
    return true;
}

bool em_call_begin(em_federation *federation, const em_terms *terms)
{
    return em_call_begin_and_add(federation, terms, &(uint64_t){0});
}

int em_call_refuse(em_federation *federation, const char *name, int error_class,
                   const em_error *reason)
{
    em_call *call = start_call(federation, name);
    call->refusal = (em_failure){error_class, *reason};
    if (!call->is_broken)
        agree(federation, 0, &(uint64_t){0});
    return em_call_end(federation);
}

/* NULL for a rank that has no part in the call, which can only be this library's mistake. */
static em_lane *lane_of(em_federation *federation)
{
    if (!federation->call->lane)
        em_call_fail(federation, MPI_ERR_INTERN,
                     &(em_error){"libempich used a lane that is not part of its call"});
    return federation->call->lane;
}

void em_call_send(em_federation *federation, int party, const void *data, size_t size)
{
    if (lane_of(federation))
        em_lane_send(federation->call->lane, party, data, size);
}

bool em_call_receive(em_federation *federation, int party, void *data, size_t size)
{
    if (lane_of(federation))
        return em_lane_receive(federation->call->lane, party, data, size);
    memset(data, 0, size);
    return false;
}

bool em_call_drain(em_federation *federation, size_t bytes)
{
    return lane_of(federation) && em_lane_drain(federation->call->lane, bytes);
}

const em_keystream *em_call_key(const em_federation *federation, int party)
{
    return em_lane_key(federation->own_lane, party);
}

uint64_t em_call_stream(const em_federation *federation)
{
    return federation->call->sequence * EM_CALL_STREAMS;
}

uint64_t em_call_first_block(const em_federation *federation)
{
    return federation->call->fingerprint >> 1;
}

bool em_call_sync_and_add(em_federation *federation, uint64_t *number)
{
    em_call *call = federation->call;
    call->is_synced = true;
    if (call->is_broken || call->refusal.error_class != MPI_SUCCESS)
        return false;
    if (call->lane)
        em_lane_finish(call->lane);
    return agree(federation, 0, number);
}

bool em_call_sync(em_federation *federation)
{
    return em_call_sync_and_add(federation, &(uint64_t){0});
}

void em_call_conclude(em_federation *federation, em_failure *failure)
{
    const em_call *call = federation->call;
    bool is_well =
        (call->is_synced || em_call_sync(federation)) && weigh_trouble(federation) == WELL;
    if (is_well)
        failure->error_class = MPI_SUCCESS;
    else
        *failure = em_call_has_failed(federation) ? *failure_of(federation) : call->refusal;
}

int em_call_end(em_federation *federation)
{
    em_failure failure;
    em_call_conclude(federation, &failure);
    if (failure.error_class == MPI_SUCCESS)
        return MPI_SUCCESS;
    return em_raise(federation->joined, federation->call->name, failure.error_class,
                    &failure.reason);
}

/* As MPICH does, it takes MPI_COMM_WORLD's handler if MPI_COMM_SELF has the default. */
int em_raise_without_communicator(const char *name, int error_class, const em_error *error)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(MPI_COMM_SELF, &handler);
    MPI_Comm comm = handler == MPI_ERRORS_ARE_FATAL ? MPI_COMM_WORLD : MPI_COMM_SELF;
    MPI_Errhandler_free(&handler);
    return em_raise(comm, name, error_class, error);
}

int em_refuse_null_federation(const char *name)
{
    return em_raise_without_communicator(
        name, MPI_ERR_ARG,
        &(em_error){"the federation is null. Join one first, and use it until you leave"});
}

uint64_t em_federation_bytes_sent(const em_federation *federation)
{
    return federation->own_lane ? em_lane_bytes_sent(federation->own_lane) : 0;
}
