/* soak SECONDS: checked, mixed traffic. Ten times, prints the largest resident size of any rank. */
#include "pattern.h"

#define MOST (3 << 20)

static int rank, size;
static uint8_t *out, *in;
static double *numbers;

static void shift(MPI_Comm comm, int bytes, int distance)
{
    MPI_Request request;
    MPI_Isend(out, bytes, MPI_BYTE, (rank + distance) % size, 0, comm, &request);
    memset(in, 0, (size_t)bytes);
    MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(in, (size_t)bytes, 0));
}

static void reduce(MPI_Comm comm, int count)
{
    MPI_Request request;
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    MPI_Iallreduce(MPI_IN_PLACE, numbers, count, MPI_DOUBLE, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_DOUBLE, MPI_MAX, comm);
    EXPECT(numbers[count - 1] == (double)size * (count - 1));
}

static void put_strided(MPI_Win window, int bytes, int distance)
{
    MPI_Datatype type;
    MPI_Type_vector(bytes / 16, 8, 16, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Win_fence(0, window);
    MPI_Put(out, 1, type, (rank + distance) % size, 0, 1, type, window);
    MPI_Win_fence(0, window);
    MPI_Type_free(&type);
}

static void one_round(int round, MPI_Win window)
{
    int bytes = (MOST >> (round * 7 % 18)) - round % 5;
    int distance = 1 + round % (size - 1);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    shift(comm, bytes, distance);
    reduce(comm, 1 + bytes / 16);
    MPI_Alltoall(out, bytes / size, MPI_BYTE, in, bytes / size, MPI_BYTE, comm);
    MPI_Bcast(out, bytes, MPI_BYTE, round % size, comm);
    put_strided(window, bytes, distance);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    out = pattern_new(MOST, 0);
    in = pattern_new(MOST, 1);
    numbers = (double *)pattern_new(MOST, 0);
    MPI_Win window;
    MPI_Win_create(in, MOST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    int round = 0;
    for (int part = 0; part < 10; part++) {
        double end = MPI_Wtime() + strtod(argv[1], NULL) / 10;
        for (int more = 1; more; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
            one_round(round++, window);
            more = MPI_Wtime() < end;
        }
        long own = status_kib("VmRSS:"), largest;
        MPI_Reduce(&own, &largest, 1, MPI_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
        if (rank == 0)
            printf("round %d resident %ld KiB\n", round, largest);
    }
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
