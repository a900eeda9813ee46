/* Link it into a program for stock MPICH, whose MPI_Finalize can hang on Soft-RoCE. The job then
 * ends once every rank has written its output, with a status that means nothing. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void end_together(void)
{
    fflush(stdout);
    PMPI_Barrier(MPI_COMM_WORLD);
    sleep(1); /* for mpiexec to pass the output on */
    _exit(0);
}

int MPI_Finalize(void)
{
    return atexit(end_together);
}
