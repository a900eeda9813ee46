/* Linked into the random program, it makes the call that SPOIL names go slightly wrong. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool spoils(const char *name)
{
    const char *chosen = getenv("SPOIL");
    return chosen && strcmp(chosen, name) == 0;
}

/* Writes one byte just below the first element. */
int MPI_Allgather(const void *in, int in_count, MPI_Datatype in_type, void *out, int count,
                  MPI_Datatype type, MPI_Comm comm)
{
    MPI_Aint first, span;
    MPI_Type_get_true_extent(type, &first, &span);
    int status = PMPI_Allgather(in, in_count, in_type, out, count, type, comm);
    if (spoils("guard"))
        ((char *)out)[first - 1] ^= 1;
    return status;
}

int MPI_Op_create(MPI_User_function *function, int commutes, MPI_Op *op)
{
    return PMPI_Op_create(function, commutes || spoils("order"), op);
}

int MPI_Recv(void *out, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    int result = PMPI_Recv(out, count, type, source, tag, comm, status);
    if (spoils("status"))
        status->MPI_TAG++;
    return result;
}

int MPI_Put(const void *in, int in_count, MPI_Datatype in_type, int rank, MPI_Aint at, int count,
            MPI_Datatype type, MPI_Win window)
{
    return PMPI_Put(in, in_count, in_type, spoils("put") ? MPI_PROC_NULL : rank, at, count, type,
                    window);
}

static MPI_Request last_started = MPI_REQUEST_NULL;

/* Only a request's first start happens. */
int MPI_Start(MPI_Request *request)
{
    bool again = *request == last_started;
    last_started = *request;
    return again && spoils("restart") ? MPI_SUCCESS : PMPI_Start(request);
}

int MPI_Request_free(MPI_Request *request)
{
    last_started = MPI_REQUEST_NULL;
    return PMPI_Request_free(request);
}
