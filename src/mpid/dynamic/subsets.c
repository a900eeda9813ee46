/* A job learns of another's failure only through a connection. A communicator with some of
 * another's ranks may outlive that one and its connections, so it opens its own: from each job's
 * first rank in a group to rank 0, which in an intercommunicator is the remote group's. */
#include "mpid/dynamic/subsets.h"

#include "mpid/dynamic/other_jobs.h"

/* How a communicator was made is known only before it can carry messages. */
static _Thread_local MPIR_Comm *new_subset;

int em_note_subset(MPIR_Comm *comm)
{
    if (comm->mapper_head && comm->mapper_head->type == MPIR_COMM_MAP_TYPE__IRREGULAR &&
        !MPIR_CONTEXT_READ_FIELD(SUBCOMM, comm->context_id))
        new_subset = comm;
    return MPI_SUCCESS;
}

int em_open_connection(MPIR_Comm *comm, int rank)
{
    return MPIC_Sendrecv(NULL, 0, MPI_BYTE, rank, MPIR_BARRIER_TAG, NULL, 0, MPI_BYTE, rank,
                         MPIR_BARRIER_TAG, comm, MPI_STATUS_IGNORE, EM_ERROR_FLAG_NONE);
}

static bool is_first_of_own_job(MPIR_Comm *comm)
{
    for (int rank = 0; rank < comm->rank; rank++) {
        uint64_t process;
        MPID_Comm_get_lpid(comm, rank, &process, false);
        if (MPIDIU_GPID_GET_AVTID(process) == EM_OWN_JOB)
            return false;
    }
    return true;
}

int em_connect_subset(MPIR_Comm *comm)
{
    if (comm != new_subset)
        return MPI_SUCCESS;
    new_subset = NULL;
    if (!em_knows_other_jobs() || !is_first_of_own_job(comm))
        return MPI_SUCCESS;
    bool is_reached[EM_JOBS_MAX] = {[EM_OWN_JOB] = true};
    int mpi_errno = MPI_SUCCESS, count = comm->rank == 0 ? comm->remote_size : 1;
    for (int rank = 0; rank < count && mpi_errno == MPI_SUCCESS; rank++) {
        int job = em_peer_of(comm, rank).job;
        if (!is_reached[job])
            mpi_errno = em_open_connection(comm, rank);
        is_reached[job] = true;
    }
    return mpi_errno;
}
