/* Point-to-point cases. Times are per message, one way. */
#include "tools/bench/point.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TAG = 1,
    MAX_WINDOW = 64,
    MIN_WINDOW = 2,
    WINDOW_BYTES = 16 << 20,
    THREADS = 2,
    LONG_BLOCK = 128 /* doubles */
};

static void ping_pong(const em_point *point, char *receive, int count, MPI_Datatype type, int tag,
                      long iterations)
{
    for (long i = 0; i < iterations; i++) {
        if (point->sends_first)
            MPI_Send(point->send, count, type, point->peer, tag, point->comm);
        MPI_Recv(receive, count, type, point->peer, tag, point->comm, MPI_STATUS_IGNORE);
        if (!point->sends_first)
            MPI_Send(point->send, count, type, point->peer, tag, point->comm);
    }
}

/* Messages in flight together each get their own slot of the receive buffer. */
static void prepare_slots(em_point *point, int slots, int messages)
{
    em_point_set_element(point, EM_BYTE, 1);
    em_point_allocate(point, point->bytes, point->bytes * (size_t)slots);
    point->messages = messages;
}

static char *slot(const em_point *point, int index)
{
    return point->receive + (size_t)index * point->bytes;
}

static bool check_slots(em_point *point, int slots)
{
    em_point_expect_rank(point, point->peer, 1);
    for (int i = 0; i < slots; i++)
        if (!em_point_holds(point, (size_t)i * point->bytes, 0, point->bytes))
            return false;
    return true;
}

static void prepare_pingpong(em_point *point)
{
    prepare_slots(point, 1, 2);
}

static void run_pingpong(em_point *point, long iterations)
{
    ping_pong(point, point->receive, point->count, point->type, TAG, iterations);
}

static bool check_pingpong(em_point *point)
{
    return check_slots(point, 1);
}

/* Blocks of `length` doubles, with gaps as long. */
static void prepare_blocks(em_point *point, int length)
{
    em_point_set_element(point, EM_DOUBLE, length);
    size_t span = 2 * (size_t)point->count * (size_t)length;
    em_point_allocate(point, span, span);
    MPI_Type_vector(point->count, length, 2 * length, point->type, &point->layout);
    MPI_Type_commit(&point->layout);
    point->messages = 2;
}

static bool check_blocks(em_point *point, int length)
{
    for (int gap = 0; gap <= 1; gap++) {
        em_point_expect_rank(point, point->peer, !gap);
        for (size_t block = 0; block < (size_t)point->count; block++) {
            size_t at = (2 * block + (size_t)gap) * (size_t)length;
            if (!em_point_holds(point, at, at, (size_t)length))
                return false;
        }
    }
    return true;
}

static void prepare_strided(em_point *point)
{
    prepare_blocks(point, 1);
}

static bool check_strided(em_point *point)
{
    return check_blocks(point, 1);
}

static void prepare_strided_blocks(em_point *point)
{
    prepare_blocks(point, LONG_BLOCK);
}

static bool check_strided_blocks(em_point *point)
{
    return check_blocks(point, LONG_BLOCK);
}

static void run_strided(em_point *point, long iterations)
{
    ping_pong(point, point->receive, 1, point->layout, TAG, iterations);
}

typedef struct {
    const em_point *point;
    int index;
    long iterations;
    pthread_t thread;
} thread_work;

static void *run_one_thread(void *argument)
{
    const thread_work *self = argument;
    const em_point *point = self->point;
    ping_pong(point, slot(point, self->index), point->count, point->type, TAG + self->index,
              self->iterations);
    return NULL;
}

static void prepare_threads(em_point *point)
{
    prepare_slots(point, THREADS, 2 * THREADS);
}

static void run_threads(em_point *point, long iterations)
{
    thread_work threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i] = (thread_work){.point = point, .index = i, .iterations = iterations};
        if (pthread_create(&threads[i].thread, NULL, run_one_thread, &threads[i]) != 0) {
            fputs("empich: cannot start a thread; check 'ulimit -u'\n", stderr);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i].thread, NULL);
}

static bool check_threads(em_point *point)
{
    return check_slots(point, THREADS);
}

static int window_length(const em_point *point)
{
    if (point->bytes <= WINDOW_BYTES / MAX_WINDOW)
        return MAX_WINDOW;
    int fitting = (int)(WINDOW_BYTES / point->bytes);
    return fitting < MIN_WINDOW ? MIN_WINDOW : fitting;
}

static void exchange_window(const em_point *point, bool sends, bool receives)
{
    MPI_Request requests[2 * MAX_WINDOW];
    MPI_Status statuses[2 * MAX_WINDOW];
    int length = window_length(point);
    int posted = 0;
    for (int i = 0; receives && i < length; i++)
        MPI_Irecv(slot(point, i), point->count, point->type, point->peer, TAG, point->comm,
                  &requests[posted++]);
    for (int i = 0; sends && i < length; i++)
        MPI_Isend(point->send, point->count, point->type, point->peer, TAG, point->comm,
                  &requests[posted++]);
    MPI_Waitall(posted, requests, statuses);
}

static void prepare_stream(em_point *point)
{
    prepare_slots(point, window_length(point), window_length(point));
}

static void run_stream(em_point *point, long iterations)
{
    char acknowledgement = 0;
    for (long i = 0; i < iterations; i++) {
        exchange_window(point, point->sends_first, !point->sends_first);
        if (point->sends_first)
            MPI_Recv(&acknowledgement, 1, MPI_CHAR, point->peer, TAG, point->comm,
                     MPI_STATUS_IGNORE);
        else
            MPI_Send(&acknowledgement, 1, MPI_CHAR, point->peer, TAG, point->comm);
    }
}

static bool check_stream(em_point *point)
{
    return point->sends_first || check_slots(point, window_length(point));
}

static void prepare_both_ways(em_point *point)
{
    prepare_slots(point, window_length(point), 2 * window_length(point));
}

static void run_both_ways(em_point *point, long iterations)
{
    for (long i = 0; i < iterations; i++)
        exchange_window(point, true, true);
}

static bool check_both_ways(em_point *point)
{
    return check_slots(point, window_length(point));
}

static void prepare_rate(em_point *point)
{
    prepare_slots(point, window_length(point), window_length(point) * (point->ranks / 2));
}

const em_case em_cases_pairs[] = {
    {"pingpong", "one message there and back, between hosts", EM_PARTNERS_OTHER_HOST,
     .prepare = prepare_pingpong, .run = run_pingpong, .check = check_pingpong},
    {"pingpong-node", "the same within one host", EM_PARTNERS_SAME_HOST,
     .prepare = prepare_pingpong, .run = run_pingpong, .check = check_pingpong},
    {"strided", "ping-pong of every second double", EM_PARTNERS_OTHER_HOST,
     .prepare = prepare_strided, .run = run_strided, .check = check_strided},
    {"strided-blocks", "ping-pong of every second KiB", EM_PARTNERS_OTHER_HOST,
     .prepare = prepare_strided_blocks, .run = run_strided, .check = check_strided_blocks},
    {"threads", "two threads' ping-pongs at once; only run when named", EM_PARTNERS_OTHER_HOST,
     .threaded = true, .prepare = prepare_threads, .run = run_threads, .check = check_threads},
    {"bandwidth", "up to 64 messages in flight, one way", EM_PARTNERS_OTHER_HOST,
     .prepare = prepare_stream, .run = run_stream, .check = check_stream},
    {"bibandwidth", "the same in both directions at once", EM_PARTNERS_OTHER_HOST,
     .prepare = prepare_both_ways, .run = run_both_ways, .check = check_both_ways},
    {"rate", "half of the ranks stream to the other half", EM_PARTNERS_HALVES,
     .prepare = prepare_rate, .run = run_stream, .check = check_stream},
    {0},
};
