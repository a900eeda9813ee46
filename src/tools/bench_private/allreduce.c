/* The private allreduce, over the same ranks and data as the case "allreduce". */
#include "tools/bench_private/parties.h"

static void prepare(em_point *point)
{
    point->state = em_bench_federation(point);
    em_point_set_element(point, point->element, 1);
    em_point_allocate(point, (size_t)point->count, (size_t)point->count);
}

static void run_blocking(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        EMPICH_Allreduce(point->send, point->receive, point->count, point->type, point->op,
                         point->state);
}

static void run_nonblocking(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        EMPICH_Iallreduce(point->send, point->receive, point->count, point->type, point->op,
                          point->state, &point->request);
        MPI_Wait(&point->request, MPI_STATUS_IGNORE);
    }
}

/* Known data are small whole numbers, which fixed point holds exactly. */
static bool check(em_point *point)
{
    em_point_expect_reduction(point, point->ranks);
    return em_point_holds(point, 0, 0, (size_t)point->count);
}

const em_case em_cases_private[] = {
    {"private-allreduce", "EMPICH_Allreduce, each host a party; only run when named",
     .reduces = true, .only_by_name = true, .prepare = prepare, .run = run_blocking,
     .check = check},
    {"private-iallreduce", "EMPICH_Iallreduce and MPI_Wait; only run when named", .reduces = true,
     .only_by_name = true, .prepare = prepare, .run = run_nonblocking, .check = check},
    {0},
};
