/* Collective cases. The size is that of the whole vector, also where each rank sends or receives a
 * share of it. Calls follow each other with no barrier between, as in an application. */
#include "tools/bench/point.h"

enum { ROOT = 0 };

static void prepare_vector(em_point *point)
{
    em_point_set_element(point, point->element, 1);
    em_point_allocate(point, (size_t)point->count, (size_t)point->count);
}

static void prepare_shares(em_point *point)
{
    em_point_set_element(point, point->element, point->ranks);
    size_t elements = (size_t)point->count * (size_t)point->ranks;
    em_point_allocate(point, elements, elements);
}

static void run_allreduce(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Allreduce(point->send, point->receive, point->count, point->type, point->op,
                      point->comm);
}

static void run_iallreduce(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(point->send, point->receive, point->count, point->type, point->op,
                       point->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

#if MPI_VERSION >= 4
static void prepare_persistent(em_point *point)
{
    prepare_vector(point);
    MPI_Allreduce_init(point->send, point->receive, point->count, point->type, point->op,
                       point->comm, MPI_INFO_NULL, &point->request);
}

static void run_persistent(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Start(&point->request);
        MPI_Wait(&point->request, MPI_STATUS_IGNORE);
    }
}
#endif

static bool check_allreduce(em_point *point)
{
    em_point_expect_reduction(point);
    return em_point_holds(point, 0, 0, (size_t)point->count);
}

static void run_reduce(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Reduce(point->send, point->receive, point->count, point->type, point->op, ROOT,
                   point->comm);
}

static bool check_reduce(em_point *point)
{
    return point->rank != ROOT || check_allreduce(point);
}

static void run_reduce_scatter(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Reduce_scatter_block(point->send, point->receive, point->count, point->type, point->op,
                                 point->comm);
}

static bool check_reduce_scatter(em_point *point)
{
    size_t share = (size_t)point->count;
    em_point_expect_reduction(point);
    return em_point_holds(point, 0, (size_t)point->rank * share, share);
}

static void run_bcast(em_point *point, long iterations)
{
    char *buffer = point->rank == ROOT ? point->send : point->receive;
    for (long i = 0; i < iterations; i++)
        MPI_Bcast(buffer, point->count, point->type, ROOT, point->comm);
}

static bool check_bcast(em_point *point)
{
    em_point_expect_rank(point, ROOT, 1);
    return point->rank == ROOT || em_point_holds(point, 0, 0, (size_t)point->count);
}

/* Whether there is a share from every rank, cut from its data at `first`. */
static bool check_shares(em_point *point, size_t first)
{
    size_t share = (size_t)point->count;
    for (int rank = 0; rank < point->ranks; rank++) {
        em_point_expect_rank(point, rank, 1);
        if (!em_point_holds(point, (size_t)rank * share, first, share))
            return false;
    }
    return true;
}

static void run_allgather(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Allgather(point->send, point->count, point->type, point->receive, point->count,
                      point->type, point->comm);
}

static bool check_allgather(em_point *point)
{
    return check_shares(point, 0);
}

static void run_alltoall(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        MPI_Alltoall(point->send, point->count, point->type, point->receive, point->count,
                     point->type, point->comm);
}

static bool check_alltoall(em_point *point)
{
    return check_shares(point, (size_t)point->rank * (size_t)point->count);
}

static void run_barrier(em_point *point, long iterations)
{
    (void)point;
    for (long i = 0; i < iterations; i++)
        MPI_Barrier(point->comm);
}

static bool check_barrier(em_point *point)
{
    (void)point;
    return true; /* it moves no data */
}

const em_case em_cases_collective[] = {
    {"allreduce", "MPI_Allreduce", .reduces = true, .prepare = prepare_vector, .run = run_allreduce,
     .check = check_allreduce},
    {"iallreduce", "MPI_Iallreduce and MPI_Wait", .reduces = true, .prepare = prepare_vector,
     .run = run_iallreduce, .check = check_allreduce},
#if MPI_VERSION >= 4
    {"allreduce-persistent", "MPI_Start and MPI_Wait on MPI_Allreduce_init", .reduces = true,
     .prepare = prepare_persistent, .run = run_persistent, .check = check_allreduce},
#endif
    {"reduce", "MPI_Reduce", .reduces = true, .prepare = prepare_vector, .run = run_reduce,
     .check = check_reduce},
    {"reduce-scatter", "MPI_Reduce_scatter_block", .reduces = true, .prepare = prepare_shares,
     .run = run_reduce_scatter, .check = check_reduce_scatter},
    {"bcast", "MPI_Bcast", .prepare = prepare_vector, .run = run_bcast, .check = check_bcast},
    {"allgather", "MPI_Allgather", .prepare = prepare_shares, .run = run_allgather,
     .check = check_allgather},
    {"alltoall", "MPI_Alltoall", .prepare = prepare_shares, .run = run_alltoall,
     .check = check_alltoall},
    {"barrier", "MPI_Barrier", .sizeless = true, .prepare = prepare_vector, .run = run_barrier,
     .check = check_barrier},
    {0},
};
