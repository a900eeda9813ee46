#include <mpidimpl.h>

#include "mpi/coll/encrypted/hooks.h"

int em_mpi_allgather(const void *sendbuf, MPI_Aint send_count, MPI_Datatype send_type,
                     void *recvbuf, MPI_Aint recv_count, MPI_Datatype recv_type, MPIR_Comm *comm,
                     MPIR_Errflag_t errflag)
{
    return MPIR_Allgather(sendbuf, send_count, send_type, recvbuf, recv_count, recv_type, comm,
                          errflag);
}

