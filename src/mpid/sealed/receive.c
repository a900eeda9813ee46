/* Active messages in: verified bytes go to MPICH's handlers and into the program's buffers.
 *
 * A chopped message that arrives before its receive is held here, not in MPICH's queue, which sees
 * only its envelope. When the receive is posted, what has arrived is copied and the rest is opened
 * straight into place. */
#include "mpid/sealed/netmod.h"

#include "base/pool.h"
#include "job/tree.h"
#include "mpid/dynamic/other_jobs.h"
#include "mpid/fixes/walk.h"
#include "mpid/sealed/drain.h"

/* For messages that arrive before their receives. The transport's lock guards it. */
static em_pool held_buffers = {.most_kept_bytes = (size_t)4 << 20};

typedef struct {
    MPIR_Request *request;
    em_sink *sink; /* NULL once everything has arrived */
    MPI_Aint size;
    em_peer_id from;
    bool uses_credit;
    uint8_t *held;

    /* The destination is contiguous at `base`, or else a datatype `walk`. */
    bool is_contiguous;
    uint8_t *base;
    MPI_Aint capacity;
    em_walk *walk;
} incoming;

#define HELD(request) MPIDIG_REQUEST(request, netmod_am).sealed.held

void em_on_message(void *context, em_peer_id from, int handler, void *header, void *payload,
                   size_t size)
{
    (void)context;
    if (handler == EM_TREE_HANDLER) {
        em_tree_deliver(from.rank, header);
        return;
    }
    if (from.job == EM_OWN_JOB)
        em_network_messages.received++;
    else if (handler == MPIDIG_SEND_CTS || handler == MPIDIG_SSEND_ACK)
        em_count_awaited_replies(from.job, -1);
    MPIDIG_global.target_msg_cbs[handler](header, payload, (MPI_Aint)size, 0, NULL);
}

static void store(incoming *message, MPI_Aint offset, const uint8_t *bytes, MPI_Aint size)
{
    MPI_Aint fitting = MPL_MIN(size, message->capacity - offset);
    if (fitting <= 0)
        return;
    if (message->is_contiguous)
        memcpy(message->base + offset, bytes, (size_t)fitting);
    else
        em_walk_unpack(message->walk, bytes, (size_t)fitting);
}

/* Other threads and processes may read a window at any time, so it gets only verified bytes. */
static void find_destination(incoming *message, bool is_window)
{
    MPIR_Request *request = message->request;
    void *base;
    MPI_Aint size;
    MPIDIG_get_recv_buffer(&base, &message->capacity, &message->is_contiguous, &size, request);
    message->base = base;
    if (message->sink) {
        message->sink->direct = message->base;
        message->sink->direct_size =
            message->is_contiguous && !is_window ? (uint64_t)message->capacity : 0;
    }
    if (message->is_contiguous || message->capacity == 0)
        return;
    MPIR_Assertp(MPIDIG_REQUEST(request, req->recv_async).recv_type == MPIDIG_RECV_DATATYPE);
    message->walk =
        em_walk_begin(base, MPIDIG_REQUEST(request, count), MPIDIG_REQUEST(request, datatype));
}

static void finish(incoming *message)
{
    MPIR_Request *request = message->request;
    MPI_Aint leftover = message->walk ? (MPI_Aint)em_walk_leftover(message->walk) : 0;
    MPIDIG_recv_done(MPL_MIN(message->size, message->capacity) - leftover, request);
    if (leftover > 0 && request->status.MPI_ERROR == MPI_SUCCESS)
        request->status.MPI_ERROR =
            MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                 MPI_ERR_TYPE, "**dtypemismatch", 0);
    if (message->walk)
        em_walk_end(message->walk);
    if (message->uses_credit)
        em_net_return_credit(em_network, message->from, (uint64_t)message->size);
    free(message);
    MPIDIG_REQUEST(request, req->target_cmpl_cb)(request);
}

void em_on_announce(void *context, em_peer_id from, int handler, void *header, em_sink *sink)
{
    (void)context;
    bool is_eager = handler == MPIDIG_SEND;
    incoming *message = sink->cookie = em_alloc(sizeof *message);
    *message = (incoming){.sink = sink, .size = (MPI_Aint)sink->size, .from = from};
    message->uses_credit = is_eager && message->size > EM_FREE_EAGER_BYTES;
    if (handler == MPIDIG_SEND_DATA)
        em_net_offer_credit(em_network, from);

    uint32_t attributes = MPIDIG_AM_ATTR__IS_ASYNC | (is_eager ? MPIDIG_AM_ATTR__IS_RNDV : 0);
    MPIDIG_global.target_msg_cbs[handler](header, NULL, message->size, attributes,
                                          &message->request);
    if (is_eager && (MPIDIG_REQUEST(message->request, req->status) & MPIDIG_REQ_UNEXPECTED)) {
        HELD(message->request) = message;
        if (!(sink->direct = message->held = em_pool_take(&held_buffers, sink->size)))
            em_out_of_memory();
        sink->direct_size = sink->size;
    } else {
        find_destination(message, handler == MPIDIG_PUT_REQ || handler == MPIDIG_PUT_DAT_REQ);
    }
}

void em_on_segment(void *context, em_sink *sink, const uint8_t *bytes, size_t size)
{
    (void)context;
    store(sink->cookie, (MPI_Aint)sink->received, bytes, (MPI_Aint)size);
}

void em_on_complete(void *context, em_sink *sink)
{
    (void)context;
    incoming *message = sink->cookie;
    em_network_messages.received += message->from.job == EM_OWN_JOB;
    message->sink = NULL;
    if (!message->held)
        finish(message);
}

int em_am_deliver_held(MPIR_Request *request)
{
    incoming *message = HELD(request);
    find_destination(message, false);
    store(message, 0, message->held,
          message->sink ? (MPI_Aint)message->sink->received : message->size);
    em_pool_return(&held_buffers, message->held);
    message->held = NULL;
    if (!message->sink)
        finish(message);
    return MPI_SUCCESS;
}
