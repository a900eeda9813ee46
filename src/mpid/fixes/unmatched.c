#include "mpid/fixes/unmatched.h"

#define ID_MASK ((1 << MPIR_CONTEXT_ID_BITS) - 1)
#define USES_MASK (INT_MAX >> MPIR_CONTEXT_ID_BITS)

/* Only the thread that holds an id touches its entry. */
static uint64_t uses[1 << MPIR_CONTEXT_PREFIX_WIDTH];

uint64_t em_context_uses(em_context_id id)
{
    return uses[MPIR_CONTEXT_READ_FIELD(PREFIX, id)];
}

em_context_id em_context_use_again(em_context_id id, uint64_t most_uses)
{
    uses[MPIR_CONTEXT_READ_FIELD(PREFIX, id)] = most_uses + 1;
    return id | (em_context_id)((most_uses + 1) & USES_MASK) << MPIR_CONTEXT_ID_BITS;
}

/* Late messages for the id's earlier communicators must be gone before its count wraps. Those that
 * need no reply move to `successor`. No communicator is left to carry a reply to the others. */
static void relabel_late_messages(em_context_id id, em_context_id successor)
{
    const uint64_t unfinished = MPIDIG_REQ_BUSY | MPIDIG_REQ_RTS | MPIDIG_REQ_PEER_SSEND;
    MPIR_Request *message;
    em_lock_transport();
    DL_FOREACH(MPIDI_global.per_vci[0].unexp_list, message)
    {
        em_context_id *label = &MPIDIG_REQUEST(message, u.recv.context_id);
        if (*label != id && (*label & ID_MASK) == (id & ID_MASK))
            *label = MPIDIG_REQUEST(message, req->status) & unfinished ? MPIR_INVALID_CONTEXT_ID
                                                                       : successor;
    }
    em_unlock_transport();
}

/* The receive is truncated to nothing, and MPI_Wait would give that error to a handler. */
static int receive_nothing(MPI_Message *message)
{
    MPI_Request handle;
    int mpi_errno = PMPI_Imrecv(NULL, 0, MPI_BYTE, message, &handle);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    MPIR_Request *request;
    MPIR_Request_get_ptr(handle, request);
    mpi_errno = MPIR_Wait_impl(request, MPI_STATUS_IGNORE);
    return mpi_errno ? mpi_errno : MPIR_Request_free_impl(request);
}

int em_drop_unmatched(MPIR_Comm *comm)
{
    /* A persistent receive can still be started. */
    if (comm->persistent_requests) {
        relabel_late_messages(comm->recvcontext_id, MPIR_INVALID_CONTEXT_ID);
        return MPI_SUCCESS;
    }
    relabel_late_messages(comm->recvcontext_id, comm->recvcontext_id);
    int mpi_errno, is_found;
    size_t dropped = 0;
    MPI_Status last = {0};
    MPI_Message message;
    while (!(mpi_errno = PMPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm->handle, &is_found,
                                      &message, &last)) &&
           is_found && !(mpi_errno = receive_nothing(&message)))
        dropped++;
    if (dropped > 0)
        fprintf(stderr,
                "Encrypted MPICH: warning: rank %d dropped %zu unmatched message%s of a freed "
                "communicator, the last from its rank %d with tag %d. Receive every message before "
                "MPI_Comm_free or MPI_Finalize.\n",
                MPIR_Process.rank, dropped, dropped == 1 ? "" : "s", last.MPI_SOURCE, last.MPI_TAG);
    return mpi_errno;
}
