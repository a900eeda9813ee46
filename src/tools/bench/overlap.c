/* Cases that compute between the start of a call and the wait for it. */
#include "tools/bench/point.h"

#include <time.h>

enum { TAG = 1, STEPS_PER_LOOK = 20000 };

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* By this thread's own clock, so that the time which progress takes from its core is not hidden. */
static void compute_and_wait(const em_point *point, MPI_Request *request)
{
    double end = thread_seconds() + point->compute_seconds;
    while (thread_seconds() < end) {
        for (volatile int step = 0; step < STEPS_PER_LOOK; step++)
            continue;
    }
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void prepare_send(em_point *point)
{
    em_point_set_element(point, EM_BYTE, 1);
    em_point_allocate(point, point->bytes, point->bytes);
}

static void run_send(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Request request;
        if (point->sends_first)
            MPI_Isend(point->send, point->count, point->type, point->peer, TAG, point->comm,
                      &request);
        else
            MPI_Irecv(point->receive, point->count, point->type, point->peer, TAG, point->comm,
                      &request);
        compute_and_wait(point, &request);
        /* A send is complete before its bytes have arrived. */
        MPI_Sendrecv(NULL, 0, MPI_BYTE, point->peer, TAG, NULL, 0, MPI_BYTE, point->peer, TAG,
                     point->comm, MPI_STATUS_IGNORE);
    }
}

static bool check_send(em_point *point)
{
    em_point_expect_rank(point, point->peer, 1);
    return point->sends_first || em_point_holds(point, 0, 0, point->bytes);
}

static void prepare_allreduce(em_point *point)
{
    em_point_set_element(point, point->element, 1);
    em_point_allocate(point, (size_t)point->count, (size_t)point->count);
}

static void run_allreduce(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++) {
        MPI_Request request;
        MPI_Iallreduce(point->send, point->receive, point->count, point->type, point->op,
                       point->comm, &request);
        compute_and_wait(point, &request);
    }
}

static bool check_allreduce(em_point *point)
{
    em_point_expect_reduction(point, point->ranks);
    return em_point_holds(point, 0, 0, (size_t)point->count);
}

const em_case em_cases_overlap[] = {
    {"overlap-isend", "a message while both ends compute; only run when named",
     EM_PARTNERS_OTHER_HOST, .overlaps = true, .prepare = prepare_send, .run = run_send,
     .check = check_send},
    {"overlap-iallreduce", "an allreduce while all compute; only run when named", EM_PARTNERS_ALL,
     .reduces = true, .overlaps = true, .prepare = prepare_allreduce, .run = run_allreduce,
     .check = check_allreduce},
    {0},
};
