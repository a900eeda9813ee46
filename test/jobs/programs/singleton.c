/* Run without mpiexec, it asks for the universe's size, which is unset, and then copies its input
 * to its output. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    int *universe, is_known;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &is_known);
    if (is_known)
        return 1;
    char block[4096];
    for (size_t size; (size = fread(block, 1, sizeof block, stdin)) > 0;)
        fwrite(block, 1, size, stdout);
    return MPI_Finalize();
}
