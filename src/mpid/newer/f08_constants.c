/* gfortran keeps each handle constant of mpi_f08 in the library, where programs take its address.
 * These are the ones that MPICH 4.3 and 5 add. */
#include "job/mpich.h"

#include "mpid/newer/datatypes.h"

#define CONSTANT(name, handle)                                                                     \
    MPICH_API_PUBLIC const MPI_Fint em_##name __asm__("__mpi_f08_compile_constants_MOD_" #name) =  \
        handle

CONSTANT(mpi_errors_abort, MPI_ERRORS_ABORT);
CONSTANT(mpi_session_null, MPI_SESSION_NULL);
CONSTANT(mpi_logical1, MPI_LOGICAL1);
CONSTANT(mpi_logical2, MPI_LOGICAL2);
CONSTANT(mpi_logical4, MPI_LOGICAL4);
CONSTANT(mpi_logical8, MPI_LOGICAL8);
CONSTANT(mpi_logical16, MPI_LOGICAL16);
CONSTANT(mpi_real2, MPI_REAL2);
CONSTANT(mpi_complex4, MPI_COMPLEX4);
