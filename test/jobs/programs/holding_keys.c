/* Uses every kind of key, and then stays where a core dump can be taken: holding_keys ... FILE
 *
 * Rank 0 waits for FILE in the middle of an allreduce that the others have not joined, so the keys
 * of that operation are still in use. It prints what launched.c prints. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { COUNT = 1 << 18, POLLS = 1000 };

static int rank, size, values[COUNT], sums[COUNT];

static void report(const char *word)
{
    printf("%s rank=%d size=%d sum=%d pid=%d\n", word, rank, size, sums[0], (int)getpid());
    fflush(stdout);
}

static MPI_Request start_sum(void)
{
    MPI_Request request;
    MPI_Iallreduce(values, sums + 1, 100, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    return request;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < COUNT; i++)
        values[i] = rank;
    /* Large enough for the worker threads. */
    MPI_Sendrecv(values, COUNT, MPI_INT, (rank + 1) % size, 0, sums, COUNT, MPI_INT,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(values, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    MPI_Request request = rank == 0 ? start_sum() : MPI_REQUEST_NULL;
    for (int i = 0, done = 0; rank == 0 && i < POLLS; i++)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    report("ready");
    while (access(argv[argc - 1], F_OK) != 0)
        usleep(20000);
    if (rank != 0)
        request = start_sum();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    sums[0] = sums[1];
    report("done");
    MPI_Finalize();
    return 0;
}
