/* A short cut past MPICH's handler for the commonest message, from this node or another: one that
 * comes whole, needs no reply, and fits the oldest posted receive, which is of a named type. */
#include "mpid/sealed/netmod.h"

static bool is_plain(const MPIDIG_hdr_t *header, uint32_t attributes)
{
    return header->flags == MPIDIG_AM_SEND_FLAGS_NONE && header->error_bits == 0 &&
           !(attributes & (MPIDIG_AM_ATTR__IS_ASYNC | MPIDIG_AM_ATTR__IS_RNDV));
}

static bool fits(MPIR_Request *receive, MPI_Aint size)
{
    MPI_Datatype type = MPIDIG_REQUEST(receive, datatype);
    if (!HANDLE_IS_BUILTIN(type))
        return false;
    MPI_Aint element = MPIR_Datatype_get_basic_size(type);
    MPI_Aint capacity = element * MPIDIG_REQUEST(receive, count);
    return size == capacity || (size < capacity && size % element == 0);
}

static bool takes(MPIR_Request *receive, const MPIDIG_hdr_t *header)
{
    return MPIDIG_match_request(header->src_rank, header->tag, header->context_id, receive,
                                MPIDIG_PT2PT_POSTED) &&
           fits(receive, header->data_sz);
}

static int deliver(void *opaque, void *payload, MPI_Aint size, uint32_t attributes,
                   MPIR_Request **request)
{
    const MPIDIG_hdr_t *header = opaque;
    MPIR_Request **posted = &MPIDI_global.per_vci[0].posted_list, *receive = *posted;
    if (!receive || !is_plain(header, attributes) || !takes(receive, header))
        return MPIDIG_send_target_msg_cb(opaque, payload, size, attributes, request);
    DL_DELETE(*posted, receive);
    MPIR_T_PVAR_LEVEL_DEC(RECVQ, posted_recvq_length, 1);
    if (header->data_sz > 0)
        memcpy(MPIDIG_REQUEST(receive, buffer), payload, (size_t)header->data_sz);
    receive->status.MPI_SOURCE = header->src_rank;
    receive->status.MPI_TAG = header->tag;
    receive->status.MPI_ERROR = MPI_SUCCESS;
    MPIR_STATUS_SET_COUNT(receive->status, header->data_sz);
    return MPID_Request_complete(receive);
}

void em_expected_start(void)
{
    MPIDIG_global.target_msg_cbs[MPIDIG_SEND] = deliver;
}
