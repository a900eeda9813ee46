/* A preload that lets each call run and then spoils its result, to show that benchmarks notice. */
#include <mpi.h>

static int spoil(int status, void *buffer, MPI_Datatype type)
{
    int size = 0;
    MPI_Type_size(type, &size);
    ((char *)buffer)[size - 1] ^= 1;
    return status;
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    return spoil(PMPI_Recv(buffer, count, type, source, tag, comm, status), buffer, MPI_CHAR);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static char elsewhere[1 << 16];
    (void)buffer;
    return PMPI_Irecv(elsewhere, count, type, source, tag, comm, request);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    return spoil(PMPI_Allreduce(in, out, count, type, op, comm), out, type);
}

int MPI_Alltoall(const void *in, int in_count, MPI_Datatype in_type, void *out, int count,
                 MPI_Datatype type, MPI_Comm comm)
{
    return spoil(PMPI_Alltoall(in, in_count, in_type, out, count, type, comm), out, type);
}

int MPI_Put(const void *in, int in_count, MPI_Datatype in_type, int rank, MPI_Aint at, int count,
            MPI_Datatype type, MPI_Win window)
{
    return PMPI_Put(in, in_count - 1, in_type, rank, at, count - 1, type, window);
}
