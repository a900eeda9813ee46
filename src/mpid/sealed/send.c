/* Active messages out: MPICH's buffers and datatypes become src/net's messages. */
#include "mpid/sealed/send.h"

#include "mpid/dynamic/other_jobs.h"
#include "mpid/fixes/walk.h"
#include "mpid/sealed/drain.h"
#include "mpid/sealed/netmod.h"

/* Above this the round trip that asks first is a small part of the message's time. */
#define EAGER_MAX_BYTES ((MPI_Aint)2 << 20)

#define CONCEALED(request) MPIDIG_REQUEST(request, netmod_am).sealed.concealed

_Static_assert(EM_AM_HEADER_MAX_BYTES <= EM_HEADER_MAX_BYTES, "MPICH's headers must fit");

size_t em_on_pack(void *context, void *walk, uint8_t *out, size_t capacity)
{
    (void)context;
    em_walk_pack(walk, out, capacity);
    return capacity;
}

void em_on_sent(void *context, const em_message *message)
{
    (void)context;
    if (message->packer)
        em_walk_end(message->packer);
    if (message->cookie)
        MPIDIG_global.origin_cbs[message->handler](message->cookie);
}

static void describe_payload(em_message *message, const void *buffer, MPI_Aint count,
                             MPI_Datatype type)
{
    int is_contiguous;
    MPI_Aint size, lower_bound;
    MPIR_Datatype *description;
    MPIDI_Datatype_get_info(count, type, is_contiguous, size, description, lower_bound);
    message->size = (uint64_t)size;
    if (is_contiguous || size == 0) {
        message->payload = MPIR_get_contig_ptr(buffer, lower_bound);
        return;
    }
    message->packer = em_walk_begin(buffer, count, type);
}

static em_message *send_counted(em_peer_id peer, const em_message *message)
{
    em_network_messages.sent += peer.job == EM_OWN_JOB;
    return em_net_send(em_network, peer, message);
}

int em_am_send(MPIR_Comm *comm, int rank, int handler, const void *header, MPI_Aint header_size,
               const void *buffer, MPI_Aint count, MPI_Datatype type, MPIR_Request *request)
{
    bool is_awaited = handler == MPIDIG_PUT_REQ || handler == MPIDIG_GET_REQ ||
                      handler == MPIDIG_ACC_REQ || handler == MPIDIG_GET_ACC_REQ;
    em_message message = {.handler = (uint8_t)handler,
                          .mode = is_awaited ? EM_SEND_BATCHABLE : EM_SEND_NOW,
                          .header = header,
                          .header_size = (size_t)header_size,
                          .cookie = request};
    describe_payload(&message, buffer, count, type);
    if (handler == MPIDIG_SEND_DATA && CONCEALED(request))
        message.concealed = CONCEALED(request);
    if (!send_counted(em_peer_of(comm, rank), &message))
        em_on_sent(NULL, &message);
    return MPI_SUCCESS;
}

int em_am_send_header(MPIR_Comm *comm, int rank, int handler, const void *header,
                      MPI_Aint header_size)
{
    /* Stuck behind a large payload, a clear-to-send would leave the other direction idle. */
    send_counted(em_peer_of(comm, rank),
                 &(em_message){.handler = (uint8_t)handler,
                               .mode = handler == MPIDIG_SEND_CTS ? EM_SEND_URGENT : EM_SEND_NOW,
                               .header = header,
                               .header_size = (size_t)header_size});
    return MPI_SUCCESS;
}

static MPIR_Request *new_send_request(MPIR_Comm *comm)
{
    MPIR_Request *request = MPIDIG_request_create(MPIR_REQUEST_KIND__SEND, 2, 0, 0);
    request->comm = comm;
    MPIR_Comm_add_ref(comm);
    return request;
}

/* Most sends finish at once, and then need no request of their own. */
static MPIR_Request *send_eagerly(em_peer_id peer, MPIDIG_hdr_t *header, const void *buffer,
                                  MPI_Aint count, MPI_Datatype type, MPIR_Comm *comm,
                                  const em_concealed *concealed)
{
    em_message message = {.handler = MPIDIG_SEND,
                          .mode = EM_SEND_BATCHABLE,
                          .header = header,
                          .header_size = sizeof *header};
    if (header->flags & MPIDIG_AM_SEND_FLAGS_SYNC) {
        message.cookie = header->sreq_ptr = new_send_request(comm);
        MPIR_cc_inc(header->sreq_ptr->cc_ptr); /* for the receiver's acknowledgement */
        em_count_awaited_replies(peer.job, 1);
    }
    describe_payload(&message, buffer, count, type);
    if (concealed)
        message.concealed = concealed;
    em_message *queued = send_counted(peer, &message);
    if (!queued) {
        em_on_sent(NULL, &message);
        return message.cookie ? message.cookie
                              : MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    }
    if (!queued->cookie)
        queued->cookie = new_send_request(comm);
    return queued->cookie;
}

/* `concealed` is NULL, or else the payload at `buffer`. */
static int send_message(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                        MPIR_Comm *comm, int attr, MPIDI_av_entry_t *address,
                        MPIR_Request **request, const em_concealed *concealed)
{
    int context_offset = MPIR_PT2PT_ATTR_CONTEXT_OFFSET(attr);
    em_error_flag error_bits = MPIR_PT2PT_ATTR_GET_ERRFLAG(attr);
    bool is_synchronous = MPIR_PT2PT_ATTR_GET_SYNCFLAG(attr);
    em_peer_id peer = em_peer_of(comm, rank);
    MPI_Aint size;
    MPIDI_Datatype_check_size(type, count, size);

    int mpi_errno = MPI_SUCCESS;
    em_lock_transport();
    if (size <= EM_FREE_EAGER_BYTES ||
        (size <= EAGER_MAX_BYTES && em_net_take_credit(em_network, peer, (uint64_t)size))) {
        MPIDIG_hdr_t header;
        memset(&header, 0, sizeof header);
        header.src_rank = comm->rank;
        header.tag = tag;
        header.context_id = (em_context_id)(comm->context_id + context_offset);
        header.error_bits = (int)error_bits;
        header.flags = is_synchronous ? MPIDIG_AM_SEND_FLAGS_SYNC : MPIDIG_AM_SEND_FLAGS_NONE;
        header.data_sz = size;
        *request = send_eagerly(peer, &header, buffer, count, type, comm, concealed);
    } else {
        em_count_awaited_replies(peer.job, 1 + is_synchronous);
        mpi_errno = MPIDIG_mpi_isend(buffer, count, type, rank, tag, comm, context_offset, address,
                                     0, 0, request, is_synchronous, error_bits);
        if (mpi_errno == MPI_SUCCESS)
            CONCEALED(*request) = concealed;
    }
    em_unlock_transport();
    return mpi_errno;
}

int em_am_send_message(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                       MPIR_Comm *comm, int attr, MPIDI_av_entry_t *address, MPIR_Request **request)
{
    return send_message(buffer, count, type, rank, tag, comm, attr, address, request, NULL);
}

int em_send_concealed(const em_concealed *payload, size_t size, int rank, int tag, MPIR_Comm *comm,
                      em_error_flag error_flag, MPIR_Request **request)
{
    const void *bytes = em_concealed_bytes(payload);
    MPIDI_av_entry_t *address = MPIDIU_comm_rank_to_av(comm, rank);
    if (MPIDI_av_is_local(address))
        return MPIC_Isend(bytes, (MPI_Aint)size, MPI_BYTE, rank, tag, comm, request, error_flag);
    int attr = 0;
    MPIR_PT2PT_ATTR_SET_CONTEXT_OFFSET(attr, MPIR_CONTEXT_COLL_OFFSET);
    MPIR_PT2PT_ATTR_SET_ERRFLAG(attr, error_flag);
    *request = NULL;
    return send_message(bytes, (MPI_Aint)size, MPI_BYTE, rank, tag, comm, attr, address, request,
                        payload);
}
