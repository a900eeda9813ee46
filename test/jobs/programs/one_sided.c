/* Every one-sided operation on the next rank's window, contiguous and strided, small and large. */
#include "pattern.h"

#define MOST 600000

static int rank, size, next, previous;
static int *window_base, values[MOST], results[MOST];
static MPI_Win window;

static void test_transfers(int count, int stride)
{
    MPI_Datatype target;
    MPI_Type_vector(count, 1, stride, MPI_INT, &target);
    MPI_Type_commit(&target);
    memset(window_base, 0, sizeof(int) * 2 * MOST);
    for (int i = 0; i < count; i++)
        values[i] = i * size + rank;

    MPI_Win_fence(0, window);
    MPI_Put(values, count, MPI_INT, next, 0, 1, target, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < count * stride; i++)
        EXPECT(window_base[i] == (i % stride ? 0 : i / stride * size + previous));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
    MPI_Accumulate(values, count, MPI_INT, next, 0, 1, target, MPI_SUM, window);
    MPI_Get_accumulate(values, count, MPI_INT, results, count, MPI_INT, next, 0, 1, target, MPI_SUM,
                       window);
    MPI_Win_flush(next, window);
    for (int i = 0; i < count; i++)
        EXPECT(results[i] == 2 * values[i]);
    MPI_Get(results, count, MPI_INT, next, 0, 1, target, window);
    MPI_Win_unlock(next, window);
    for (int i = 0; i < count; i++)
        EXPECT(results[i] == 3 * values[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Type_free(&target);
}

static void test_atomics(void)
{
    enum { ROUNDS = 200 };
    int one = 1, zero = 0, old, claim = rank + 1, winners;
    window_base[0] = window_base[1] = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Fetch_and_op(&one, &results[i], MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Compare_and_swap(&claim, &zero, &old, MPI_INT, 0, 1, window);
    MPI_Win_unlock_all(window);
    for (int i = 1; i < ROUNDS; i++)
        EXPECT(results[i] > results[i - 1]);
    int won = old == 0;
    MPI_Allreduce(&won, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(winners == 1 && (rank != 0 || window_base[0] == ROUNDS * size));
}

int main(int argc, char **argv)
{
    static const int counts[] = {1, 1025, 40000, MOST};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Win_allocate(sizeof(int) * 2 * MOST, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                     &window_base, &window);
    for (int i = 0; i < 8; i++)
        test_transfers(counts[i / 2], 1 + i % 2);
    test_atomics();
    MPI_Win_free(&window);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
