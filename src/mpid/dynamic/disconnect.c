/* MPI_Comm_disconnect. A rank's failure ends its whole job, so none returns before the job's other
 * ranks in its group have closed their connections too. */
#include "job/abort.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/other_jobs.h"

/* Far above the tags that programs give to MPI_Comm_create_group, whose space this shares. */
#define FIRST_TAG (1 << 26)

/* The communicator has gone by now, so the ranks talk on the world. */
static int await_each_other(const int *ranks, int count, int own, int tag)
{
    int mpi_errno = MPI_SUCCESS;
    for (int distance = 1; distance < count && mpi_errno == MPI_SUCCESS; distance *= 2)
        mpi_errno = MPIC_Sendrecv(NULL, 0, MPI_BYTE, ranks[(own + distance) % count], tag, NULL, 0,
                                  MPI_BYTE, ranks[(own + count - distance) % count], tag,
                                  MPIR_Process.comm_world, MPI_STATUS_IGNORE, EM_ERROR_FLAG_NONE);
    return mpi_errno;
}

int em_disconnect(MPIR_Comm *comm)
{
    if (!em_note_disconnect(comm))
        return MPIR_Comm_free_impl(comm);
    int *ranks = em_alloc((size_t)comm->local_size * sizeof *ranks), count = 0, own = 0;
    for (int rank = 0; rank < comm->local_size; rank++) {
        uint64_t process;
        MPID_Comm_get_lpid(comm, rank, &process, false);
        own = rank == comm->rank ? count : own;
        if (MPIDIU_GPID_GET_AVTID(process) == EM_OWN_JOB)
            ranks[count++] = (int)process;
    }
    int tag =
        MPIR_TAG_COLL_BIT | (FIRST_TAG + MPIR_CONTEXT_READ_FIELD(PREFIX, comm->recvcontext_id));
    int free_error = MPIR_Comm_free_impl(comm);
    int wait_error = await_each_other(ranks, count, own, tag);
    free(ranks);
    return free_error ? free_error : wait_error;
}
