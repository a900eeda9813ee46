/* GCC cannot see that MPICH's inline progress has only one interface to poll. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#include "mpi/coll/encrypted/message.h"

#include "mpid/sealed/sealed.h"

static void require(int mpi_errno, int rank)
{
    if (mpi_errno == MPI_SUCCESS)
        return;
    char cause[MPI_MAX_ERROR_STRING];
    MPIR_Err_get_string(mpi_errno, cause, sizeof cause, NULL);
    em_abort("a collective cannot talk to rank %d of its communicator: %s", rank, cause);
}

em_message em_message_send(em_channel *channel, int rank, const void *data, size_t size,
                           MPI_Datatype byte)
{
    em_message message = {.size = size};
    require(MPIC_Isend(data, (MPI_Aint)size, byte, rank, channel->tag, channel->comm->mpi,
                       &message.request,
                       channel->error == MPI_SUCCESS ? MPIR_ERR_NONE : MPIR_ERR_OTHER),
            rank);
    return message;
}

em_message em_message_receive(em_channel *channel, int rank, void *data, size_t size)
{
    em_message message = {.size = size};
    require(MPIC_Irecv(data, (MPI_Aint)size, MPI_BYTE, rank, channel->tag, channel->comm->mpi,
                       &message.request),
            rank);
    return message;
}

void em_channel_progress(em_channel *channel)
{
    int mpi_errno = MPID_Progress_test(NULL);
    if (channel->error == MPI_SUCCESS)
        channel->error = mpi_errno;
    MPID_THREAD_CS_YIELD(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

void em_channel_check_size(em_channel *channel, size_t actual, size_t expected)
{
    if (actual != expected && channel->error == MPI_SUCCESS) {
        channel->error = MPIR_Err_create_code(
            MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
            actual > expected ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER, "**collective_size_mismatch",
            "**collective_size_mismatch %d %d", (int)actual, (int)expected);
    }
}

bool em_message_is_done(em_channel *channel, em_message *message)
{
    MPIR_Request *request = message->request;
    if (!request)
        return true;
    if (!MPIR_Request_is_complete(request))
        return false;
    if (request->kind == MPIR_REQUEST_KIND__RECV) {
        if (channel->error == MPI_SUCCESS)
            channel->error = MPIR_Process_status(&request->status);
        em_channel_check_size(channel, (size_t)MPIR_STATUS_GET_COUNT(request->status),
                              message->size);
    }
    MPIR_Request_free(request);
    message->request = NULL;
    return true;
}

bool em_message_is_waiting(const em_channel *channel, int rank)
{
    int attributes = 0, found;
    MPI_Status status;
    MPIR_PT2PT_ATTR_SET_CONTEXT_OFFSET(attributes, MPIR_CONTEXT_COLL_OFFSET);
    require(MPID_Iprobe(rank, channel->tag, channel->comm->mpi, attributes, &found, &status), rank);
    return found;
}
