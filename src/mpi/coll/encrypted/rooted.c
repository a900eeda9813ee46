#include <mpidimpl.h>

#include "mpi/coll/encrypted/hooks.h"

int em_mpi_reduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                  int root, MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    return MPIR_Reduce(sendbuf, recvbuf, count, type, op, root, comm, errflag);
}

int em_mpi_reduce_scatter(const void *sendbuf, void *recvbuf, const MPI_Aint counts[],
                          MPI_Datatype type, MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    return MPIR_Reduce_scatter(sendbuf, recvbuf, counts, type, op, comm, errflag);
}

int em_mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Aint count,
                                MPI_Datatype type, MPI_Op op, MPIR_Comm *comm,
                                MPIR_Errflag_t errflag)
{
    return MPIR_Reduce_scatter_block(sendbuf, recvbuf, count, type, op, comm, errflag);
}

int em_mpi_bcast(void *buffer, MPI_Aint count, MPI_Datatype type, int root, MPIR_Comm *comm,
                 MPIR_Errflag_t errflag)
{
    return MPIR_Bcast(buffer, count, type, root, comm, errflag);
}

int em_mpi_allgather(const void *sendbuf, MPI_Aint send_count, MPI_Datatype send_type,
                     void *recvbuf, MPI_Aint recv_count, MPI_Datatype recv_type, MPIR_Comm *comm,
                     MPIR_Errflag_t errflag)
{
    return MPIR_Allgather(sendbuf, send_count, send_type, recvbuf, recv_count, recv_type, comm,
                          errflag);
}

int em_mpi_barrier(MPIR_Comm *comm, MPIR_Errflag_t errflag)
{
    return MPIR_Barrier(comm, errflag);
}
