/* An ordinary MPI program: nothing in it knows about encryption.
 *
 *     mpicc allreduce.c -o allreduce && mpiexec -n 4 ./allreduce
 *
 * It sums a vector of doubles over all ranks. The end of the vector spells a sentence on rank 0
 * and is zero elsewhere, so the sum spells it too, and a wiretap would know what to look for. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 1 << 17, SENTENCE_DOUBLES = 4, NUMBERS = COUNT - SENTENCE_DOUBLES, ROUNDS = 10 };

static const char sentence[SENTENCE_DOUBLES * sizeof(double) + 1] =
    "The patient's diagnosis is here.";
static double mine[COUNT], sum[COUNT];

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    for (int i = 0; i < NUMBERS; i++)
        mine[i] = rank + 1;
    if (rank == 0)
        memcpy(&mine[NUMBERS], sentence, SENTENCE_DOUBLES * sizeof(double));

    /* The first call opens the connections. */
    MPI_Allreduce(mine, sum, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int round = 0; round < ROUNDS; round++)
        MPI_Allreduce(mine, sum, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double seconds = (MPI_Wtime() - start) / ROUNDS;

    int wrong = 0;
    for (int i = 0; i < NUMBERS; i++)
        wrong += sum[i] != size * (size + 1) / 2.0;
    if (rank == size - 1) {
        printf("Result: 1 + ... + %d = %g, with %d wrong elements of %d\n", size, sum[0], wrong,
               NUMBERS);
        printf("Rank %d received: \"%.32s\"\n", rank, (const char *)&sum[NUMBERS]);
        printf("Time: %.2f ms per allreduce of %zu MiB\n", seconds * 1e3, sizeof sum >> 20);
    }
    MPI_Finalize();
    return wrong != 0;
}
