/* MPI_Allreduce in its three forms. */
#include "mpi/coll/encrypted/background.h"
#include "mpi/coll/encrypted/hooks.h"
#include "mpi/coll/encrypted/select.h"

/* As em_comm_of, and tells the report about calls that go to MPICH. */
static em_comm *served(MPIR_Comm *comm)
{
    em_comm *state = em_comm_of(comm);
    if (state || comm->rank != 0 || MPIR_is_self_comm(comm))
        return state;
    bool is_inter = comm->comm_kind == MPIR_COMM_KIND__INTERCOMM;
    if (!is_inter || comm->is_low_group) {
        em_count_call(&(em_choice){.asked = em_select_forced(),
                                   .reason = is_inter ? "an intercommunicator"
                                                      : "a stream or thread communicator"});
    }
    return NULL;
}

static int prepare(em_operation *operation)
{
    int mpi_errno = em_select(operation);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    if (operation->stage->needs_secret)
        em_background_share_secret(operation->comm);
    if (operation->comm->mpi->rank == 0 && !operation->is_persistent)
        em_count_call(&operation->choice);
    return MPI_SUCCESS;
}

int em_mpi_allreduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type,
                     MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    em_comm *state = served(comm);
    if (!state)
        return MPIR_Allreduce(sendbuf, recvbuf, count, type, op, comm, errflag);
    em_operation operation;
    em_operation_init(&operation, state, sendbuf, recvbuf, (size_t)count, type, op);
    int mpi_errno = prepare(&operation);
    return mpi_errno == MPI_SUCCESS ? em_operation_run(&operation) : mpi_errno;
}

int em_mpi_iallreduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type,
                      MPI_Op op, MPIR_Comm *comm, MPIR_Request **request)
{
    em_comm *state = served(comm);
    if (!state)
        return MPIR_Iallreduce(sendbuf, recvbuf, count, type, op, comm, request);
    em_operation planned;
    em_operation_init(&planned, state, sendbuf, recvbuf, (size_t)count, type, op);
    int mpi_errno = prepare(&planned);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    em_operation *operation = em_background_adopt(&planned);
    *request = em_background_start(operation);
    em_background_release(operation);
    return MPI_SUCCESS;
}

int em_mpi_allreduce_init(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type,
                          MPI_Op op, MPIR_Comm *comm, MPIR_Info *info, MPIR_Request **request)
{
    em_comm *state = served(comm);
    if (!state)
        return MPIR_Allreduce_init(sendbuf, recvbuf, count, type, op, comm, info, request);
    em_operation planned;
    em_operation_init(&planned, state, sendbuf, recvbuf, (size_t)count, type, op);
    planned.is_persistent = true;
    int mpi_errno = prepare(&planned);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    MPIR_Request *made = MPIR_Request_create(MPIR_REQUEST_KIND__PREQUEST_COLL);
    MPIR_Comm_add_ref(comm);
    made->comm = comm;
    MPIR_Comm_save_inactive_request(comm, made);
    made->u.persist_coll.sched_type = MPIR_SCHED_ENCRYPTED;
    made->u.persist_coll.sched = em_background_adopt(&planned);
    made->u.persist_coll.real_request = NULL;
    *request = made;
    return MPI_SUCCESS;
}
