#include "mpid/dynamic/intercomm.h"

#include "job/abort.h"
#include "mpid/dynamic/cards.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/other_jobs.h"
#include "mpid/dynamic/subsets.h"

#define ERROR_TEXT_BYTES 256

/* What the leader has learnt of the other group so far. */
typedef struct {
    int error_class;
    char error[ERROR_TEXT_BYTES];
    bool comes_first;
    struct {
        int64_t size, count;
    } cards;
    struct {
        int id, leader;
    } context;
} news;

typedef struct {
    MPIR_Comm *comm;
    int leader;
    em_bridge *bridge;
    em_cards own, other;
    news told;
} introduction;

int em_error_of(int error_class, const em_error *error)
{
    char text[ERROR_TEXT_BYTES];
    MPL_strncpy(text, error->text, sizeof text);
    return em_mpi_error(error_class, text);
}

static int broadcast(void *bytes, size_t size, int leader, MPIR_Comm *comm)
{
    return MPIR_Bcast_allcomm_auto(bytes, (MPI_Aint)size, MPI_BYTE, leader, comm,
                                   EM_ERROR_FLAG_NONE);
}

static const uint8_t *key_of_job_of(MPIR_Comm *comm, int rank)
{
    em_lock_transport();
    const uint8_t *key = em_job_key(em_peer_of(comm, rank).job);
    em_unlock_transport();
    return key;
}

static int swap_cards(introduction *it, em_error *error)
{
    em_bridge *bridge = it->bridge;
    news own = {.cards = {(int64_t)it->own.size, it->own.count}};
    if ((bridge->open && bridge->open(bridge, error)) ||
        bridge->swap(bridge, &own.cards, sizeof own.cards, &it->told.cards, sizeof own.cards,
                     error))
        return -1;
    it->other.size = (size_t)it->told.cards.size;
    it->other.bytes = em_alloc(it->other.size);
    em_cards_add_keys(&it->own, bridge->out_key);
    if (bridge->swap(bridge, it->own.bytes, it->own.size, it->other.bytes, it->other.size, error))
        return -1;
    em_cards_change_mask(&it->other, bridge->in_key, key_of_job_of(it->comm, it->leader));
    it->told.comes_first = bridge->order == EM_ANY_ORDER ? em_cards_come_first(&it->own, &it->other)
                                                         : bridge->order == EM_COMES_FIRST;
    return 0;
}

static int swap_contexts(introduction *it, em_error *error)
{
    news own = it->told;
    return it->bridge->swap(it->bridge, &own.context, sizeof own.context, &it->told.context,
                            sizeof own.context, error);
}

/* The leader takes the step, and all ranks get the news. */
static int lead(introduction *it, int (*step)(introduction *, em_error *))
{
    em_error error;
    if (it->comm->rank == it->leader && step(it, &error) != 0) {
        it->told.error_class = it->bridge->error_class;
        MPL_strncpy(it->told.error, error.text, sizeof it->told.error);
    }
    int mpi_errno = broadcast(&it->told, sizeof it->told, it->leader, it->comm);
    if (mpi_errno == MPI_SUCCESS && it->told.error_class != MPI_SUCCESS)
        return em_mpi_error(it->told.error_class, it->told.error);
    return mpi_errno;
}

static int learn_cards(introduction *it)
{
    int mpi_errno = em_cards_gather(&it->own, it->comm, it->leader);
    if (mpi_errno || (mpi_errno = lead(it, swap_cards)))
        return mpi_errno;
    it->other.count = (int)it->told.cards.count;
    it->other.size = (size_t)it->told.cards.size;
    if (!it->other.bytes)
        it->other.bytes = em_alloc(it->other.size);
    return broadcast(it->other.bytes, it->other.size, it->leader, it->comm);
}

static int check_disjoint(MPIR_Comm *comm, uint64_t *others, int count)
{
    uint64_t *own = em_alloc((size_t)comm->local_size * sizeof *own);
    for (int rank = 0; rank < comm->local_size; rank++)
        MPID_Comm_get_lpid(comm, rank, &own[rank], false);
    int mpi_errno = MPIDI_check_disjoint_gpids(own, comm->local_size, others, count);
    free(own);
    return mpi_errno;
}

static int build(const introduction *it, const uint64_t *others, em_context_id context,
                 MPIR_Comm **made)
{
    int mpi_errno = MPIR_Comm_create(made);
    if (mpi_errno)
        return mpi_errno;
    MPIR_Comm *comm = *made;
    comm->comm_kind = MPIR_COMM_KIND__INTERCOMM;
    comm->context_id = it->told.context.id;
    comm->recvcontext_id = context;
    comm->rank = it->comm->rank;
    comm->local_size = it->comm->local_size;
    comm->remote_size = it->other.count;
    comm->local_comm = NULL;
    comm->is_low_group = it->told.comes_first;
    comm->tainted = 1;
    MPIR_Comm_set_session_ptr(comm, it->comm->session_ptr);
    if (it->comm->errhandler)
        MPIR_Comm_set_errhandler_impl(comm, it->comm->errhandler);
    if ((mpi_errno = MPID_Create_intercomm_from_lpids(comm, comm->remote_size, others)) ||
        (mpi_errno = MPIR_Comm_map_dup(comm, it->comm, MPIR_COMM_MAP_DIR__L2L)))
        return mpi_errno;
    return MPIR_Comm_commit(comm);
}

/* Choosing a context id takes every rank of a group. So once the leaders have swapped theirs, each
 * rank of both groups knows the other group, and will answer it. */
static int make(introduction *it, uint64_t *others, MPIR_Comm **made)
{
    em_context_id context;
    int mpi_errno = check_disjoint(it->comm, others, it->other.count);
    if (mpi_errno || (mpi_errno = MPIR_Get_contextid_sparse(it->comm, &context, false)))
        return mpi_errno;
    it->told.context.id = context;
    it->told.context.leader = it->leader;
    if ((mpi_errno = lead(it, swap_contexts))) {
        MPIR_Free_contextid(context);
        return mpi_errno;
    }
    if ((mpi_errno = build(it, others, context, made)) || it->comm->rank != it->leader)
        return mpi_errno;
    /* A job learns of the other's failure only through a connection, so the leaders open one. */
    return em_open_connection(*made, it->told.context.leader);
}

int em_introduce(MPIR_Comm *comm, int leader, em_bridge *bridge, MPIR_Comm **made)
{
    introduction it = {.comm = comm, .leader = leader, .bridge = bridge};
    int mpi_errno = learn_cards(&it);
    if (mpi_errno == MPI_SUCCESS) {
        uint64_t *others = em_cards_hold(&it.other, key_of_job_of(comm, leader));
        mpi_errno = make(&it, others, made);
        em_cards_release(others, it.other.count);
    }
    free(it.own.bytes);
    free(it.other.bytes);
    em_leave_unused_jobs();
    return mpi_errno;
}

typedef struct {
    em_bridge base;
    MPIR_Comm *comm;
    int other, tag;
} comm_bridge;

static int swap_messages(em_bridge *base, const void *out, size_t out_size, void *in,
                         size_t in_size, em_error *error)
{
    const comm_bridge *bridge = (comm_bridge *)base;
    if (MPIC_Sendrecv(out, (MPI_Aint)out_size, MPI_BYTE, bridge->other, bridge->tag, in,
                      (MPI_Aint)in_size, MPI_BYTE, bridge->other, bridge->tag, bridge->comm,
                      MPI_STATUS_IGNORE, EM_ERROR_FLAG_NONE) == MPI_SUCCESS)
        return 0;
    return em_fail(error, "the leaders' exchange failed. Give each pair of leaders its own tag.");
}

static int find_keys(em_bridge *base, em_error *error)
{
    (void)error;
    const comm_bridge *bridge = (comm_bridge *)base;
    base->out_key = key_of_job_of(bridge->comm, bridge->other);
    base->in_key = key_of_job_of(MPIR_Process.comm_world, MPIR_Process.rank);
    return 0;
}

int em_intercomm_across_jobs(MPIR_Comm *comm, int leader, MPIR_Comm *bridge, int remote_leader,
                             int tag, MPIR_Comm **made)
{
    comm_bridge way = {{.open = find_keys, .swap = swap_messages, .error_class = MPI_ERR_OTHER},
                       bridge,
                       remote_leader,
                       tag};
    bool spans = false;
    if (comm->rank == leader) {
        em_error error;
        bool own = em_spans_jobs(comm) || em_peer_of(bridge, remote_leader).job != EM_OWN_JOB;
        if (swap_messages(&way.base, &own, sizeof own, &spans, sizeof spans, &error))
            return em_error_of(MPI_ERR_OTHER, &error);
        spans |= own;
    }
    int mpi_errno = broadcast(&spans, sizeof spans, leader, comm);
    return mpi_errno ? mpi_errno : spans ? em_introduce(comm, leader, &way.base, made) : EM_ONE_JOB;
}

int em_require_own_job(const MPIR_Group *group)
{
    for (int rank = 0; rank < group->size; rank++) {
        if (MPIDIU_GPID_GET_AVTID(group->lrank_to_lpid[rank].lpid) != EM_OWN_JOB)
            return em_mpi_error(
                MPI_ERR_GROUP, "this call takes processes of one job only. Use "
                               "MPI_Comm_create_group or MPI_Intercomm_create, with a communicator "
                               "that has them all.");
    }
    return MPI_SUCCESS;
}
