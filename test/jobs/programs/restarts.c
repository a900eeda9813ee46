/* Every persistent collective, started several times with new data, must give what its blocking
 * form gives. An argument picks one. */
#include "pattern.h"

#define WORLD MPI_COMM_WORLD
#define RANKS_MAX 8

static int rank, size, counts[RANKS_MAX], offsets[RANKS_MAX];
static unsigned *in, *out, *expected;
static size_t total;
static const char *chosen;

static void refill(int round)
{
    for (size_t i = 0; i < total; i++) {
        in[i] = (unsigned)i * 7 + (unsigned)(rank * 1000 + round);
        out[i] = in[i] + 1;
    }
}

#define COMPARE(name, ...)                                                                         \
    if (!chosen || strcmp(chosen, #name) == 0) {                                                   \
        MPI_Request request;                                                                       \
        MPI_##name##_init(__VA_ARGS__, WORLD, MPI_INFO_NULL, &request);                            \
        for (int round = 0; round < 3; round++) {                                                  \
            refill(round);                                                                         \
            MPI_##name(__VA_ARGS__, WORLD);                                                        \
            restart(request, round, #name);                                                        \
        }                                                                                          \
        MPI_Request_free(&request);                                                                \
    }

static void restart(MPI_Request request, int round, const char *name)
{
    memcpy(expected, out, total * sizeof *out);
    refill(round);
    MPI_Start(&request);
    /* clang-tidy 14 crashes on MPI_Wait here. */
    MPI_Waitany(1, &request, &(int){0}, MPI_STATUS_IGNORE);
    bool is_undefined = rank == 0 && strcmp(name, "Exscan") == 0;
    expect(is_undefined || memcmp(expected, out, total * sizeof *out) == 0, name, __func__, round);
}

static void compare_rooted(int count, MPI_Datatype type, int root)
{
    COMPARE(Bcast, out, count, type, root)
    COMPARE(Gather, in, count, type, out, count, type, root)
    COMPARE(Gatherv, in, count, type, out, counts, offsets, type, root)
    COMPARE(Scatter, in, count, type, out, count, type, root)
    COMPARE(Scatterv, in, counts, offsets, type, out, count, type, root)
    COMPARE(Reduce, in, out, count, type, MPI_SUM, root)
}

static void compare_unrooted(int count, MPI_Datatype type)
{
    COMPARE(Allgather, in, count, type, out, count, type)
    COMPARE(Allgatherv, in, count, type, out, counts, offsets, type)
    COMPARE(Alltoall, in, count, type, out, count, type)
    COMPARE(Alltoallv, in, counts, offsets, type, out, counts, offsets, type)
    COMPARE(Reduce_scatter, in, out, counts, type, MPI_SUM)
    COMPARE(Reduce_scatter_block, in, out, count, type, MPI_SUM)
    COMPARE(Scan, in, out, count, type, MPI_SUM)
    COMPARE(Exscan, in, out, count, type, MPI_SUM)
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    EXPECT(size <= RANKS_MAX);
    chosen = argv[1];
    for (int count = 1; count <= 40000; count *= 200) {
        total = (size_t)count * (size_t)size;
        in = calloc(3 * total, sizeof *in);
        out = in + total;
        expected = out + total;
        for (int i = 0; i < size; i++) {
            counts[i] = count;
            offsets[i] = (size - 1 - i) * count;
        }
        compare_rooted(count, MPI_UNSIGNED, 0);
        compare_rooted(count, MPI_UNSIGNED, size - 1);
        compare_unrooted(count, MPI_UNSIGNED);
        free(in);
    }
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
