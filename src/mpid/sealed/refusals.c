#include "mpid/sealed/refusals.h"

#include "job/mpich.h"

int em_refuse_streams(void)
{
    return em_mpi_error(MPI_ERR_UNSUPPORTED_OPERATION,
                        "Encrypted MPICH has no MPIX streams, because a rank's threads share its "
                        "connections. Use MPIX_STREAM_NULL, or ordinary communicators.");
}
