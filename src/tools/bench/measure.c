/* The timing loop. A sample is a batch of calls after a barrier, long enough that the clock and
 * the ranks' uneven start do not count, and takes as long as its slowest rank. */
#include "tools/bench/point.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_SAMPLES = 3, WANTED_SAMPLES = 11, MAX_SAMPLES = 64, MAX_GROWTH = 8 };

double em_job_maximum(MPI_Comm comm, double value)
{
    /* Not an allreduce, which may be the very thing under test. */
    double maximum = value;
    MPI_Reduce(&value, &maximum, 1, MPI_DOUBLE, MPI_MAX, 0, comm);
    MPI_Bcast(&maximum, 1, MPI_DOUBLE, 0, comm);
    return maximum;
}

em_location em_job_locate(MPI_Comm comm)
{
    em_location place = {0};
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &place.rank_on_host);
    int is_first = place.rank_on_host == 0;
    MPI_Scan(&is_first, &place.host, 1, MPI_INT, MPI_SUM, comm);
    MPI_Bcast(&place.host, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    place.hosts = (int)em_job_maximum(comm, place.host);
    place.host--;
    place.most_ranks_on_host = (int)em_job_maximum(comm, place.rank_on_host + 1);
    return place;
}

/* Rank 0's partner, or 0 if it has none. */
static int partner_of_first(const em_point *point)
{
    bool same_host = em_job_locate(point->comm).host == 0;
    bool other_host = point->kind->partners == EM_PARTNERS_OTHER_HOST;
    int partner = (int)em_job_maximum(point->comm, same_host != other_host ? point->rank : 0);
    return partner == 0 && other_host ? point->ranks - 1 : partner;
}

static bool choose_peer(em_point *point)
{
    int rank = point->rank;
    point->peer = MPI_PROC_NULL;
    if (point->kind->partners == EM_PARTNERS_ALL)
        return true;

    if (point->kind->partners == EM_PARTNERS_HALVES) {
        int half = point->ranks / 2;
        if (rank < 2 * half)
            point->peer = rank < half ? rank + half : rank - half;
        point->sends_first = rank < half;
        return half > 0;
    }
    int partner = partner_of_first(point);
    if (rank == 0 || rank == partner)
        point->peer = partner - rank;
    point->sends_first = rank == 0;
    return partner > 0;
}

static bool takes_part(const em_point *point)
{
    return point->kind->partners == EM_PARTNERS_ALL || point->peer != MPI_PROC_NULL;
}

static double time_batch(em_point *point, long iterations)
{
    MPI_Barrier(point->comm);
    double start = MPI_Wtime();
    if (takes_part(point))
        point->kind->run(point, iterations);
    double seconds = MPI_Wtime() - start;
    point->iterations_done += iterations;
    return em_job_maximum(point->comm, seconds);
}

/* Finds how many iterations take about `seconds`. This is also the warm-up. */
static long choose_batch(em_point *point, double seconds)
{
    time_batch(point, 1); /* opens connections and maps pages, so it predicts nothing */
    long iterations = 1;
    while (iterations < INT_MAX / MAX_GROWTH) {
        double taken = time_batch(point, iterations);
        if (taken * MAX_GROWTH > seconds)
            return (long)((double)iterations * seconds / taken) + 1;
        iterations *= MAX_GROWTH;
    }
    return iterations;
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

static void take_samples(em_point *point, double seconds, em_timing *timing)
{
    double samples[MAX_SAMPLES];
    long iterations = choose_batch(point, seconds / WANTED_SAMPLES);
    /* So that what the warm-up left cannot hide a collective that works only at first. */
    if (point->kind->partners == EM_PARTNERS_ALL)
        memset(point->receive, 0, point->receive_bytes);
    int count = 0;
    double spent = 0;
    while (count < MIN_SAMPLES || (spent < seconds && count < MAX_SAMPLES)) {
        double taken = time_batch(point, iterations);
        samples[count++] = taken / (double)iterations / point->messages;
        spent += taken;
    }
    qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
    timing->median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
    timing->fastest = samples[0];
    timing->slowest = samples[count - 1];
    timing->samples = count;
}

static void release(em_point *point)
{
    if (point->kind->release)
        point->kind->release(point);
    if (point->request != MPI_REQUEST_NULL)
        MPI_Request_free(&point->request);
    if (point->window != MPI_WIN_NULL)
        MPI_Win_free(&point->window);
    if (point->layout != MPI_DATATYPE_NULL)
        MPI_Type_free(&point->layout);
    free(point->send);
    free(point->receive);
    free(point->counts);
    free(point->offsets);
    free(point->byte_offsets);
    free(point->types);
}

bool em_point_measure(em_point *point, double seconds, em_timing *timing)
{
    MPI_Comm_rank(point->comm, &point->rank);
    MPI_Comm_size(point->comm, &point->ranks);
    bool floating = point->element == EM_DOUBLE || point->element == EM_FLOAT;
    if ((floating && point->operation == EM_BXOR) || !choose_peer(point))
        return false;

    point->messages = 1;
    point->iterations_done = 0;
    point->counts = point->offsets = point->byte_offsets = NULL;
    point->types = NULL;
    point->layout = MPI_DATATYPE_NULL;
    point->request = MPI_REQUEST_NULL;
    point->window = MPI_WIN_NULL;
    point->kind->prepare(point);
    point->compute_seconds = 0;
    take_samples(point, seconds, timing);
    if (point->kind->overlaps) {
        point->compute_seconds = timing->median;
        take_samples(point, seconds, timing);
        double exposed = timing->median / point->compute_seconds - 1;
        timing->hidden = exposed < 0 ? 1 : exposed > 1 ? 0 : 1 - exposed;
    }
    bool wrong = takes_part(point) && !point->kind->check(point);
    timing->correct = em_job_maximum(point->comm, wrong) == 0;
    release(point);
    return true;
}
