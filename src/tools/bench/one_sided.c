/* One-sided cases: each call is flushed, under a passive-target lock. */
#include "tools/bench/point.h"

static void prepare_window(em_point *point, bool expose_send)
{
    em_point_set_element(point, EM_DOUBLE, 1);
    em_point_allocate(point, (size_t)point->count, (size_t)point->count);
    MPI_Win_create(expose_send ? point->send : point->receive,
                   (MPI_Aint)((size_t)point->count * point->element_size), 1, MPI_INFO_NULL,
                   point->comm, &point->window);
}

static void prepare_write(em_point *point)
{
    prepare_window(point, false);
}

static void prepare_read(em_point *point)
{
    prepare_window(point, true);
}

static void repeat(em_point *point, long iterations, void (*call)(const em_point *))
{
    if (!point->sends_first)
        return;
    MPI_Win_lock(MPI_LOCK_SHARED, point->peer, 0, point->window);
    for (long i = 0; i < iterations; i++) {
        call(point);
        MPI_Win_flush(point->peer, point->window);
    }
    MPI_Win_unlock(point->peer, point->window);
}

static void put(const em_point *point)
{
    MPI_Put(point->send, point->count, point->type, point->peer, 0, point->count, point->type,
            point->window);
}

static void get(const em_point *point)
{
    MPI_Get(point->receive, point->count, point->type, point->peer, 0, point->count, point->type,
            point->window);
}

static void accumulate(const em_point *point)
{
    MPI_Accumulate(point->send, point->count, point->type, point->peer, 0, point->count,
                   point->type, MPI_SUM, point->window);
}

static void run_put(em_point *point, long iterations)
{
    repeat(point, iterations, put);
}

static void run_get(em_point *point, long iterations)
{
    repeat(point, iterations, get);
}

static void run_accumulate(em_point *point, long iterations)
{
    repeat(point, iterations, accumulate);
}

static bool holds_peer_data(em_point *point, long times)
{
    em_point_expect_rank(point, point->peer, times);
    MPI_Win_lock(MPI_LOCK_SHARED, point->rank, 0, point->window);
    bool holds = em_point_holds(point, 0, 0, (size_t)point->count);
    MPI_Win_unlock(point->rank, point->window);
    return holds;
}

static bool check_put(em_point *point)
{
    return point->sends_first || holds_peer_data(point, 1);
}

static bool check_get(em_point *point)
{
    return !point->sends_first || holds_peer_data(point, 1);
}

static bool check_accumulate(em_point *point)
{
    return point->sends_first || holds_peer_data(point, point->iterations_done);
}

const em_case em_cases_one_sided[] = {
    {"put", "MPI_Put and a flush", EM_PARTNERS_OTHER_HOST, .prepare = prepare_write, .run = run_put,
     .check = check_put},
    {"get", "MPI_Get and a flush", EM_PARTNERS_OTHER_HOST, .prepare = prepare_read, .run = run_get,
     .check = check_get},
    {"accumulate", "MPI_Accumulate of doubles and a flush", EM_PARTNERS_OTHER_HOST,
     .prepare = prepare_write, .run = run_accumulate, .check = check_accumulate},
    {0},
};
