/* Joining and leaving. Rank 0 reads the files. The gateway, a rank on the host of the party's
 * address, meets the other parties and hands each lane to its holder. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "net/party/door.h"
#include "private/errors.h"
#include "private/federation/background.h"
#include "private/federation/call.h"
#include "private/federation/forwarder.h"
#include "private/federation/handover.h"
#include "private/federation/lane.h"
#include "private/federation/ranks.h"

_Static_assert(EMPICH_MAX_PARTY_NAME == EM_PARTY_NAME_BYTES, "names must fit");

#define JOIN "EMPICH_Federation_join"
#define PAUSE_MICROSECONDS 2000

/* In secret memory. */
typedef struct {
    em_federation *federation;
    em_federation_settings settings;
    em_failure failure;
    em_roster roster;
    em_identity identity; /* only on rank 0 and the gateway */
    int gateway;
    bool is_beside_gateway;
    em_meeting meeting;
} joining;

/* The program may free its communicator, and errors must still reach its handler. */
static int outlive_joined(MPI_Comm joined, int key, void *value, void *unused)
{
    (void)key;
    (void)unused;
    em_federation *federation = value;
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(joined, &handler);
    MPI_Comm_set_errhandler(federation->comm, handler);
    MPI_Errhandler_free(&handler);
    federation->joined = federation->comm;
    return MPI_SUCCESS;
}

static void adopt_ranks(em_federation *federation, MPI_Comm comm, MPI_Info info)
{
    MPI_Comm_rank(comm, &federation->rank);
    MPI_Comm_size(comm, &federation->ranks);
    federation->joined = comm;
    federation->lane = -1;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, outlive_joined, &federation->joined_key, NULL);
    MPI_Comm_set_attr(comm, federation->joined_key, federation);
    if (info == MPI_INFO_NULL || MPI_Info_dup(info, &federation->info) != MPI_SUCCESS)
        MPI_Info_create(&federation->info);
}

static void release(em_federation *federation)
{
    em_background_stop(federation);
    if (federation->free_shares)
        federation->free_shares(federation->shares);
    em_lane_free(federation->own_lane);
    em_forwarder_end(federation->forwarder);
    if (federation->joined != federation->comm)
        MPI_Comm_delete_attr(federation->joined, federation->joined_key);
    MPI_Comm_free_keyval(&federation->joined_key);
    MPI_Info_free(&federation->info);
    MPI_Comm_free(&federation->comm);
    free(federation->call);
    free(federation);
}

static int read_files(joining *self, const char *roster, const char *identity, em_error *error)
{
    if (!roster || !identity)
        return em_fail(error, "the path of the %s is NULL", roster ? "identity" : "roster");
    if (em_roster_read(&self->roster, roster, error) ||
        em_identity_read(&self->identity, identity, error))
        return -1;
    self->federation->party = em_identity_find(&self->identity, &self->roster, error);
    return self->federation->party < 0 ? -1 : 0;
}

static bool read_input(joining *self, const char *roster, const char *identity)
{
    em_federation *federation = self->federation;
    em_failure *failure = &self->failure;
    if (em_federation_read_settings(&self->settings, federation->info, &failure->reason))
        failure->error_class = MPI_ERR_INFO_VALUE;
    else if (federation->rank == 0 && read_files(self, roster, identity, &failure->reason))
        failure->error_class = MPI_ERR_ARG;
    if (!em_ranks_are_well(federation, failure))
        return false;
    MPI_Bcast(&self->roster, sizeof self->roster, MPI_BYTE, 0, federation->comm);
    MPI_Bcast(&federation->party, 1, MPI_INT, 0, federation->comm);
    federation->parties = self->roster.size;
    federation->bound = self->settings.bound;
    for (int party = 0; party < federation->parties; party++)
        memcpy(federation->names[party], self->roster.parties[party].name, EM_PARTY_NAME_BYTES);
    return true;
}

/* If the address is none of the party's hosts', as behind a router, rank 0 is the gateway. */
static void choose_gateway(joining *self)
{
    const em_federation *federation = self->federation;
    const em_party *own = &self->roster.parties[federation->party];
    MPI_Comm host;
    MPI_Comm_split_type(federation->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    int first_on_host = federation->rank, ranks_on_host = 0;
    MPI_Bcast(&first_on_host, 1, MPI_INT, 0, host);
    MPI_Comm_size(host, &ranks_on_host);
    MPI_Comm_free(&host);

    bool is_candidate = ranks_on_host < federation->ranks && first_on_host == federation->rank;
    int best[2] = {is_candidate && own->port && em_party_is_here(own), federation->rank};
    MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2INT, MPI_MAXLOC, federation->comm);
    self->gateway = best[1];
    self->is_beside_gateway = first_on_host == self->gateway;
    if (self->gateway != 0 && (federation->rank == 0 || federation->rank == self->gateway))
        em_ranks_pass_secret(federation, 0, self->gateway, &self->identity, sizeof self->identity);
}

/* The wait for other parties can take minutes, through which MPI's own would spin. */
static void sleep_through_barrier(MPI_Comm comm)
{
    MPI_Request request;
    int is_done = 0;
    MPI_Ibarrier(comm, &request);
    while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done)
        usleep(PAUSE_MICROSECONDS);
}

static bool meet(joining *self)
{
    em_federation *federation = self->federation;
    if (federation->rank == self->gateway) {
        em_membership own = {&self->roster, &self->identity, federation->party,
                             EM_PURPOSE_FEDERATION, self->settings.outage_seconds};
        em_meet(&self->meeting, &own, federation->ranks, self->settings.lanes,
                self->settings.join_seconds, &self->failure);
        federation->lanes = self->meeting.lanes;
        memcpy(federation->ranks_of, self->meeting.ranks_of, sizeof federation->ranks_of);
    }
    sleep_through_barrier(federation->comm);
    if (!em_ranks_are_well(federation, &self->failure))
        return false;
    MPI_Bcast(&federation->lanes, 1, MPI_INT, self->gateway, federation->comm);
    MPI_Bcast(federation->ranks_of, federation->parties, MPI_INT, self->gateway, federation->comm);
    for (int party = 0; party < federation->parties; party++)
        federation->all_ranks += federation->ranks_of[party];
    return true;
}

/* Ranks on the gateway's host come first, as they need no forwarder. */
static void choose_holders(joining *self)
{
    em_federation *federation = self->federation;
    MPI_Comm comm = federation->comm;
    int beside = self->is_beside_gateway, all_beside = 0, beside_so_far = 0, holders_so_far = 0;
    MPI_Allreduce(&beside, &all_beside, 1, MPI_INT, MPI_SUM, comm);
    MPI_Scan(&beside, &beside_so_far, 1, MPI_INT, MPI_SUM, comm);
    int place = beside ? beside_so_far - 1 : all_beside + federation->rank - beside_so_far;
    int holds = place < federation->lanes;
    MPI_Scan(&holds, &holders_so_far, 1, MPI_INT, MPI_SUM, comm);
    if (holds) {
        federation->lane = holders_so_far - 1;
        federation->holders[federation->lane] = federation->rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, federation->holders, federation->lanes, MPI_INT, MPI_SUM, comm);
}

static void join(joining *self, const char *roster, const char *identity)
{
    em_federation *federation = self->federation;
    if (!read_input(self, roster, identity))
        return;
    choose_gateway(self);
    if (meet(self)) {
        choose_holders(self);
        em_hand_over(federation, self->gateway, &self->meeting, &self->settings, &self->failure);
    }
    em_meeting_end(&self->meeting);
    if (self->failure.error_class != MPI_SUCCESS)
        return;
    if (federation->own_lane)
        em_lane_on_sleep(federation->own_lane, em_let_mpi_progress, federation);
    (void)!em_call_begin(federation, &(em_terms){JOIN, .lanes = federation->lanes});
    em_call_conclude(federation, &self->failure);
}

int EMPICH_Federation_join(MPI_Comm comm, const char *roster, const char *identity, MPI_Info info,
                           EMPICH_Federation *federation)
{
    if (federation)
        *federation = EMPICH_FEDERATION_NULL;
    static const em_error no_party = {"a party is an intracommunicator, such as MPI_COMM_WORLD"};
    int is_inter = 0;
    if (comm == MPI_COMM_NULL)
        return em_raise_without_communicator(JOIN, MPI_ERR_COMM, &no_party);
    if (MPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter)
        return em_raise(comm, JOIN, MPI_ERR_COMM, &no_party);
    em_federation *own = calloc(1, sizeof *own);
    joining *self = own && (own->call = em_call_new()) ? em_secret_alloc(sizeof *self) : NULL;
    int lacks[2] = {!federation, !self};
    int code = MPI_Allreduce(MPI_IN_PLACE, lacks, 2, MPI_INT, MPI_LOR, comm);
    if (code == MPI_SUCCESS && (lacks[0] || lacks[1] || !federation || !self))
        code = lacks[0] ? em_raise(comm, JOIN, MPI_ERR_ARG, &(em_error){"`federation` is NULL"})
                        : em_raise(comm, JOIN, MPI_ERR_NO_MEM, &(em_error){"out of memory"});
    else if (code == MPI_SUCCESS && (code = MPI_Comm_dup(comm, &own->comm)) == MPI_SUCCESS) {
        adopt_ranks(own, comm, info);
        self->federation = own;
        join(self, roster, identity);
        em_failure failure = self->failure;
        em_secret_free(self, sizeof *self);
        if (failure.error_class == MPI_SUCCESS) {
            *federation = own;
            return MPI_SUCCESS;
        }
        release(own);
        return em_raise(comm, JOIN, failure.error_class, &failure.reason);
    }
    em_secret_free(self, sizeof *self);
    free(own ? own->call : NULL);
    free(own);
    return code;
}

int EMPICH_Federation_leave(EMPICH_Federation *federation)
{
    static const char name[] = "EMPICH_Federation_leave";
    if (!federation || !*federation)
        return em_refuse_null_federation(name);
    em_federation *own = *federation;
    em_background_finish(own);
    /* A failure that a call has already reported is no reason for leaving to fail. */
    bool has_failed = em_call_has_failed(own);
    (void)!em_call_begin(own, &(em_terms){name, .lanes = own->lanes});
    em_failure failure;
    em_call_conclude(own, &failure);
    int code = has_failed || failure.error_class == MPI_SUCCESS
                   ? MPI_SUCCESS
                   : em_raise(own->joined, name, failure.error_class, &failure.reason);
    release(own);
    *federation = EMPICH_FEDERATION_NULL;
    return code;
}
