/* Sums zeros, so that what crosses the network is the masks themselves.
 *
 *     hear_zeros COUNT once    one call; each rank prints whether its result was right
 *     hear_zeros COUNT again   every way to repeat a call; rank 0 prints how many it made
 */
#include "pattern.h"

static int count, calls, *zeros, *sums[2];

static bool summed_to_zero(int *sum)
{
    bool is_right = memcmp(sum, zeros, (size_t)count * sizeof *sum) == 0;
    memset(sum, 0xff, (size_t)count * sizeof *sum);
    calls++;
    return is_right;
}

static void blocking(MPI_Comm comm)
{
    MPI_Allreduce(zeros, sums[0], count, MPI_INT, MPI_SUM, comm);
    EXPECT(summed_to_zero(sums[0]));
}

static void wait_for_both(MPI_Request requests[2])
{
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EXPECT(summed_to_zero(sums[i]));
    }
}

static void nonblocking(MPI_Comm comm)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Iallreduce(zeros, sums[i], count, MPI_INT, MPI_SUM, comm, &requests[i]);
    wait_for_both(requests);
}

/* Ranks start the two requests in different orders. */
static void persistent(MPI_Comm comm, int rank)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Allreduce_init(zeros, sums[i], count, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL,
                           &requests[i]);
    for (int start = 0; start < 3; start++) {
        MPI_Start(&requests[(rank + start) % 2]);
        MPI_Start(&requests[(rank + start + 1) % 2]);
        wait_for_both(requests);
    }
    for (int i = 0; i < 2; i++)
        MPI_Request_free(&requests[i]);
}

static void again(int rank)
{
    blocking(MPI_COMM_WORLD);
    blocking(MPI_COMM_WORLD);
    nonblocking(MPI_COMM_WORLD);
    persistent(MPI_COMM_WORLD, rank);
    /* Each gets the context id and the memory of the one before. */
    for (int i = 0; i < 3; i++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        blocking(copy);
        MPI_Comm_free(&copy);
    }
    if (rank == 0)
        printf("%d\n", calls);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    EXPECT(argc == 3);
    count = (int)strtol(argv[1], NULL, 10);
    zeros = calloc(3 * (size_t)count, sizeof *zeros);
    EXPECT(zeros != NULL);
    sums[0] = zeros + count;
    sums[1] = sums[0] + count;

    if (strcmp(argv[2], "again") == 0) {
        again(rank);
    } else {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Allreduce(zeros, sums[0], count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        printf("rank %d: %s\n", rank, summed_to_zero(sums[0]) ? "right" : "wrong");
        fflush(stdout);
    }
    free(zeros);
    MPI_Finalize();
    return 0;
}
