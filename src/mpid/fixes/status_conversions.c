/* Conversions that mpi.h declares and MPICH leaves out of libmpi. A status has one layout in C, in
 * mpi_f08 and as an array of Fortran integers. */
#include "job/mpich.h"

_Static_assert(sizeof(MPI_F08_status) == sizeof(MPI_Status), "one layout");

static int copy_status(void *to, const void *from)
{
    memcpy(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

int PMPI_Status_c2f08(const MPI_Status *c_status, MPI_F08_status *f08_status)
{
    return copy_status(f08_status, c_status);
}

int PMPI_Status_f082c(const MPI_F08_status *f08_status, MPI_Status *c_status)
{
    return copy_status(c_status, f08_status);
}

int PMPI_Status_f2f08(const MPI_Fint *f_status, MPI_F08_status *f08_status)
{
    return copy_status(f08_status, f_status);
}

int PMPI_Status_f082f(const MPI_F08_status *f08_status, MPI_Fint *f_status)
{
    return copy_status(f_status, f08_status);
}

#pragma weak MPI_Status_c2f08 = PMPI_Status_c2f08
#pragma weak MPI_Status_f082c = PMPI_Status_f082c
#pragma weak MPI_Status_f2f08 = PMPI_Status_f2f08
#pragma weak MPI_Status_f082f = PMPI_Status_f082f
