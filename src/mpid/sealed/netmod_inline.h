/* The part of ch4's netmod interface that must be inline. It only forwards: every MPI call becomes
 * active messages through MPICH's generic code, and those have no way out but send.c. */
#ifndef EM_SEALED_NETMOD_INLINE_H
#define EM_SEALED_NETMOD_INLINE_H

#include "netmod_am_fallback_coll.h"
#include "netmod_am_fallback_part.h"
#include "netmod_am_fallback_probe.h"
#include "netmod_am_fallback_recv.h"
#include "netmod_am_fallback_rma.h"

#define EM_AM_HEADER_MAX_BYTES 8192

int em_am_progress(int *made_progress);
int em_am_send_message(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                       MPIR_Comm *comm, int attr, MPIDI_av_entry_t *address,
                       MPIR_Request **request);
int em_am_send_header(MPIR_Comm *comm, int rank, int handler, const void *header,
                      MPI_Aint header_size);
int em_am_send(MPIR_Comm *comm, int rank, int handler, const void *header, MPI_Aint header_size,
               const void *buffer, MPI_Aint count, MPI_Datatype type, MPIR_Request *request);
int em_am_deliver_held(MPIR_Request *request);

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_progress(int vci, int *made_progress)
{
    return em_am_progress(made_progress);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_isend(const void *buf, MPI_Aint count,
                                                MPI_Datatype datatype, int rank, int tag,
                                                MPIR_Comm *comm, int attr, MPIDI_av_entry_t *addr,
                                                MPIR_Request **req_p)
{
    return em_am_send_message(buf, count, datatype, rank, tag, comm, attr, addr, req_p);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_mpi_cancel_send(MPIR_Request *sreq)
{
    return MPIDIG_mpi_cancel_send(sreq);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_send_hdr(int rank, MPIR_Comm *comm, int handler_id,
                                                  const void *am_hdr, MPI_Aint am_hdr_sz,
                                                  int src_vci, int dst_vci)
{
    return em_am_send_header(comm, rank, handler_id, am_hdr, am_hdr_sz);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_send_hdr_reply(MPIR_Comm *comm, int src_rank,
                                                        int handler_id, const void *am_hdr,
                                                        MPI_Aint am_hdr_sz, int src_vci,
                                                        int dst_vci)
{
    return em_am_send_header(comm, src_rank, handler_id, am_hdr, am_hdr_sz);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_isend(int rank, MPIR_Comm *comm, int handler_id,
                                               const void *am_hdr, MPI_Aint am_hdr_sz,
                                               const void *data, MPI_Aint count,
                                               MPI_Datatype datatype, int src_vci, int dst_vci,
                                               MPIR_Request *sreq)
{
    return em_am_send(comm, rank, handler_id, am_hdr, am_hdr_sz, data, count, datatype, sreq);
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_am_isend_reply(MPIR_Comm *comm, int src_rank, int handler_id,
                                                     const void *am_hdr, MPI_Aint am_hdr_sz,
                                                     const void *data, MPI_Aint count,
                                                     MPI_Datatype datatype, int src_vci,
                                                     int dst_vci, MPIR_Request *sreq)
{
    return em_am_send(comm, src_rank, handler_id, am_hdr, am_hdr_sz, data, count, datatype, sreq);
}

MPL_STATIC_INLINE_PREFIX bool MPIDI_NM_am_check_eager(MPI_Aint am_hdr_sz, MPI_Aint data_sz,
                                                      const void *data, MPI_Aint count,
                                                      MPI_Datatype datatype, MPIR_Request *sreq)
{
    return false; /* em_am_send_message has already sent whatever is eager */
}

MPL_STATIC_INLINE_PREFIX MPIDIG_recv_data_copy_cb MPIDI_NM_am_get_data_copy_cb(uint32_t attr)
{
    return em_am_deliver_held;
}

MPL_STATIC_INLINE_PREFIX MPI_Aint MPIDI_NM_am_hdr_max_sz(void)
{
    return EM_AM_HEADER_MAX_BYTES;
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_rank_is_local(int target, MPIR_Comm *comm)
{
    return MPIDIU_av_is_local(MPIDIU_comm_rank_to_av(comm, target));
}

/* ch4 declares this and never calls it. */
MPL_STATIC_INLINE_PREFIX MPI_Aint MPIDI_NM_am_eager_limit(void)
{
    return 0;
}

MPL_STATIC_INLINE_PREFIX int MPIDI_NM_comm_get_gpid(MPIR_Comm *comm_ptr, int idx,
                                                    uint64_t *gpid_ptr, bool is_remote)
{
    return MPID_Comm_get_lpid(comm_ptr, idx, gpid_ptr, is_remote);
}

/* Unmatched payloads never use MPICH's pool of cells, which is all that this limit sizes. */
MPL_STATIC_INLINE_PREFIX MPI_Aint MPIDI_NM_am_eager_buf_limit(void)
{
    return 0;
}

MPL_STATIC_INLINE_PREFIX void MPIDI_NM_am_request_init(MPIR_Request *req)
{
    MPIDIG_REQUEST(req, netmod_am).sealed.concealed = NULL;
}

MPL_STATIC_INLINE_PREFIX void MPIDI_NM_am_request_finalize(MPIR_Request *req)
{
}

#endif
