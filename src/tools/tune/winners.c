#include "tools/tune/winners.h"

#include "tools/bench/options.h"

#include <math.h>
#include <stdio.h>

#define SETTING "MPIR_CVAR_ENCRYPT_ALLREDUCE"
/* One timing can be unlucky, so whatever comes this close to the best is timed again. */
#define RETIME_WITHIN 1.3
/* A change of algorithm must gain this much, or noise would fill the table with rules. */
#define MARGIN 1.05

typedef struct {
    MPI_Comm comm;
    size_t bytes;
    double seconds;
} conditions;

static void choose_algorithm(const char *name)
{
    int index = 0;
    int capacity = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    if (MPI_T_cvar_get_index(SETTING, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &capacity) != MPI_SUCCESS ||
        MPI_T_cvar_write(handle, name) != MPI_SUCCESS) {
        fputs("empich tune: cannot set " SETTING "; check LD_LIBRARY_PATH\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
    }
    MPI_T_cvar_handle_free(&handle);
}

static double time_sum(const conditions *trial, const em_algorithm *algorithm, em_element element)
{
    em_point point = {.kind = em_case_find("allreduce"),
                      .comm = trial->comm,
                      .bytes = trial->bytes,
                      .element = element,
                      .operation = EM_SUM};
    em_timing timing = {0};
    choose_algorithm(algorithm->name);
    em_point_measure(&point, trial->seconds, &timing);
    choose_algorithm("auto");
    if (!timing.correct) {
        fprintf(stderr, "empich tune: %s gave a wrong sum of %zu bytes; please report this\n",
                algorithm->name, trial->bytes);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
    }
    return timing.median;
}

/* All ranks hold the same timings, so they take the same decisions. */
static const em_algorithm *fastest_sealed(const conditions *trial, const em_algorithm *previous)
{
    double times[EM_ALGORITHM_COUNT] = {0};
    int best = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < EM_HEAR; i++) {
            if (pass > 0 && times[i] > RETIME_WITHIN * times[best])
                continue;
            double time = time_sum(trial, &em_algorithms[i], EM_DOUBLE);
            times[i] = pass > 0 ? fmin(times[i], time) : time;
            best = times[i] < times[best] ? i : best;
        }
    }
    if (previous && times[previous - em_algorithms] <= MARGIN * times[best])
        return previous;
    return &em_algorithms[best];
}

static const em_algorithm *hear_if_faster(const conditions *trial, const em_algorithm *sealed,
                                          em_element element)
{
    const em_algorithm *hear = &em_algorithms[EM_HEAR];
    for (int pass = 0; pass < 2; pass++) {
        double masked = time_sum(trial, hear, element);
        if (MARGIN * masked > time_sum(trial, sealed, element))
            return sealed;
    }
    return hear;
}

em_winners em_tune_find_winners(MPI_Comm comm, size_t bytes, double seconds,
                                const em_algorithm *previous)
{
    const conditions trial = {comm, bytes, seconds};
    em_winners winners = {.any = fastest_sealed(&trial, previous)};
    winners.integer_sum = winners.float_sum = winners.any;
    if (em_job_locate(comm).hosts > 1) {
        winners.integer_sum = hear_if_faster(&trial, winners.any, EM_INT);
        winners.float_sum = hear_if_faster(&trial, winners.any, EM_DOUBLE);
    }
    return winners;
}
