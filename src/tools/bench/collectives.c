/* Collective cases. The size is that of the largest buffer, also where each rank sends or receives
 * a share of it. Shares are equal, in the calls that take arrays too. Calls follow each other with
 * no barrier between, as in an application. */
#include "tools/bench/point.h"

static void prepare_vector(em_point *point)
{
    em_point_set_element(point, point->element, 1);
    em_point_allocate(point, (size_t)point->count, (size_t)point->count);
}

static void prepare_shares(em_point *point, int sent, int received)
{
    em_point_set_element(point, point->element, point->ranks);
    size_t share = (size_t)point->count;
    em_point_allocate(point, share * (size_t)sent, share * (size_t)received);
    em_point_describe_shares(point);
}

static void prepare_gather(em_point *point)
{
    prepare_shares(point, 1, point->rank == EM_ROOT ? point->ranks : 0);
}

static void prepare_scatter(em_point *point)
{
    prepare_shares(point, point->rank == EM_ROOT ? point->ranks : 0, 1);
}

static void prepare_allgather(em_point *point)
{
    prepare_shares(point, 1, point->ranks);
}

static void prepare_alltoall(em_point *point)
{
    prepare_shares(point, point->ranks, point->ranks);
}

static void prepare_reduce_scatter(em_point *point)
{
    prepare_shares(point, point->ranks, 1);
}

static size_t own_share(const em_point *point)
{
    return (size_t)point->rank * (size_t)point->count;
}

/* Whether the result is that of reducing the data of the first `ranks`, from `first`. */
static bool holds_reduction(em_point *point, int ranks, size_t first)
{
    em_point_expect_reduction(point, ranks);
    return em_point_holds(point, 0, first, (size_t)point->count);
}

static bool check_allreduce(em_point *point)
{
    return holds_reduction(point, point->ranks, 0);
}

static bool check_reduce(em_point *point)
{
    return point->rank != EM_ROOT || check_allreduce(point);
}

static bool check_reduce_scatter(em_point *point)
{
    return holds_reduction(point, point->ranks, own_share(point));
}

static bool check_scan(em_point *point)
{
    return holds_reduction(point, point->rank + 1, 0);
}

static bool check_exscan(em_point *point)
{
    return point->rank == 0 || holds_reduction(point, point->rank, 0);
}

static bool check_bcast(em_point *point)
{
    em_point_expect_rank(point, EM_ROOT, 1);
    return point->rank == EM_ROOT || em_point_holds(point, 0, 0, (size_t)point->count);
}

static bool check_scatter(em_point *point)
{
    em_point_expect_rank(point, EM_ROOT, 1);
    return em_point_holds(point, 0, own_share(point), (size_t)point->count);
}

/* Whether there is a share from every rank, cut from its data at `first`. */
static bool holds_shares(em_point *point, size_t first)
{
    size_t share = (size_t)point->count;
    for (int rank = 0; rank < point->ranks; rank++) {
        em_point_expect_rank(point, rank, 1);
        if (!em_point_holds(point, (size_t)rank * share, first, share))
            return false;
    }
    return true;
}

static bool check_allgather(em_point *point)
{
    return holds_shares(point, 0);
}

static bool check_gather(em_point *point)
{
    return point->rank != EM_ROOT || check_allgather(point);
}

static bool check_alltoall(em_point *point)
{
    return holds_shares(point, own_share(point));
}

static bool check_barrier(em_point *point)
{
    (void)point;
    return true; /* it moves no data */
}

/* Groups of arguments, for the table. */
#define BLOCK(buffer) point->buffer, point->count, point->type
#define SHARES(buffer) point->buffer, point->counts, point->offsets, point->type
#define TYPED_SHARES(buffer) point->buffer, point->counts, point->byte_offsets, point->types
#define REDUCTION(count) point->send, point->receive, point->count, point->type, point->op
#define BROADCAST point->rank == EM_ROOT ? point->send : point->receive, point->count, point->type
#define ALL point->comm
#define ROOTED EM_ROOT, point->comm

#define MOVES .reduces = false
#define REDUCES .reduces = true
#define SIZELESS .sizeless = true

/* The case's name; MPI's blocking and nonblocking names; its kind; its prepare_ and check_
 * functions; MPI's arguments. maint/benchmark/collectives.py has a row for each too. */
/* clang-format off */
#define COLLECTIVES(ROW) \
    ROW("allreduce", Allreduce, Iallreduce, REDUCES, vector, allreduce, REDUCTION(count), ALL) \
    ROW("reduce", Reduce, Ireduce, REDUCES, vector, reduce, REDUCTION(count), ROOTED) \
    ROW("reduce-scatter", Reduce_scatter_block, Ireduce_scatter_block, REDUCES, reduce_scatter, \
        reduce_scatter, REDUCTION(count), ALL) \
    ROW("reduce-scatterv", Reduce_scatter, Ireduce_scatter, REDUCES, reduce_scatter, \
        reduce_scatter, REDUCTION(counts), ALL) \
    ROW("scan", Scan, Iscan, REDUCES, vector, scan, REDUCTION(count), ALL) \
    ROW("exscan", Exscan, Iexscan, REDUCES, vector, exscan, REDUCTION(count), ALL) \
    ROW("bcast", Bcast, Ibcast, MOVES, vector, bcast, BROADCAST, ROOTED) \
    ROW("gather", Gather, Igather, MOVES, gather, gather, BLOCK(send), BLOCK(receive), ROOTED) \
    ROW("gatherv", Gatherv, Igatherv, MOVES, gather, gather, BLOCK(send), SHARES(receive), ROOTED) \
    ROW("scatter", Scatter, Iscatter, MOVES, scatter, scatter, \
        BLOCK(send), BLOCK(receive), ROOTED) \
    ROW("scatterv", Scatterv, Iscatterv, MOVES, scatter, scatter, \
        SHARES(send), BLOCK(receive), ROOTED) \
    ROW("allgather", Allgather, Iallgather, MOVES, allgather, allgather, \
        BLOCK(send), BLOCK(receive), ALL) \
    ROW("allgatherv", Allgatherv, Iallgatherv, MOVES, allgather, allgather, \
        BLOCK(send), SHARES(receive), ALL) \
    ROW("alltoall", Alltoall, Ialltoall, MOVES, alltoall, alltoall, \
        BLOCK(send), BLOCK(receive), ALL) \
    ROW("alltoallv", Alltoallv, Ialltoallv, MOVES, alltoall, alltoall, \
        SHARES(send), SHARES(receive), ALL) \
    ROW("alltoallw", Alltoallw, Ialltoallw, MOVES, alltoall, alltoall, \
        TYPED_SHARES(send), TYPED_SHARES(receive), ALL) \
    ROW("barrier", Barrier, Ibarrier, SIZELESS, vector, barrier, ALL)
/* clang-format on */

#define DEFINE_LOOPS(name, Blocking, Nonblocking, kind, buffers, result, ...)                      \
    static void run_##Blocking(em_point *point, long iterations)                                   \
    {                                                                                              \
        for (long i = 0; i < iterations; i++)                                                      \
            MPI_##Blocking(__VA_ARGS__);                                                           \
    }                                                                                              \
    static void run_##Nonblocking(em_point *point, long iterations)                                \
    {                                                                                              \
        for (long i = 0; i < iterations; i++) {                                                    \
            MPI_##Nonblocking(__VA_ARGS__, &point->request);                                       \
            MPI_Wait(&point->request, MPI_STATUS_IGNORE);                                          \
        }                                                                                          \
    }
COLLECTIVES(DEFINE_LOOPS)

#define CASE(name, summary, kind, preparation, loop, result)                                       \
    {name, summary, kind, .prepare = (preparation), .run = (loop), .check = check_##result},

/* Open MPI 5 has persistent collectives, though it calls itself MPI 3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define DEFINE_PERSISTENT(name, Blocking, Nonblocking, kind, buffers, result, ...)                 \
    static void prepare_##Blocking##_init(em_point *point)                                         \
    {                                                                                              \
        prepare_##buffers(point);                                                                  \
        MPI_##Blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &point->request);                        \
    }
COLLECTIVES(DEFINE_PERSISTENT)

static void run_persistent(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Start(&point->request);
        MPI_Wait(&point->request, MPI_STATUS_IGNORE);
    }
}
#define PERSISTENT_CASE CASE
#else
#define PERSISTENT_CASE(...)
#endif

#define CASES(name, Blocking, Nonblocking, kind, buffers, result, ...)                             \
    CASE(name, "MPI_" #Blocking, kind, prepare_##buffers, run_##Blocking, result)                  \
    CASE("i" name, "MPI_" #Nonblocking " and MPI_Wait", kind, prepare_##buffers,                   \
         run_##Nonblocking, result)                                                                \
    PERSISTENT_CASE(name "-persistent", "MPI_Start and MPI_Wait on MPI_" #Blocking "_init", kind,  \
                    prepare_##Blocking##_init, run_persistent, result)

const em_case em_cases_collective[] = {COLLECTIVES(CASES){0}};
