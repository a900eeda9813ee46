/* Run without mpiexec, it makes the library start one, and then copies its input to its output. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    int *universe, is_known;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &is_known);
    for (int c; (c = getchar()) != EOF;)
        putchar(c);
    return MPI_Finalize();
}
