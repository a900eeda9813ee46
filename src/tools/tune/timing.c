#include "tools/tune/timing.h"

#include "tools/bench/options.h"

#include <stdio.h>

#define ALLREDUCE_SETTING "MPIR_CVAR_ENCRYPT_ALLREDUCE"
#define OTHERS_SETTING "MPIR_CVAR_ENCRYPT_ALGORITHMS"

static void write_setting(const char *name, const char *value)
{
    int index = 0;
    int capacity = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &capacity) != MPI_SUCCESS ||
        MPI_T_cvar_write(handle, value) != MPI_SUCCESS) {
        fprintf(stderr, "empich tune: cannot set %s; check LD_LIBRARY_PATH\n", name);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
    }
    MPI_T_cvar_handle_free(&handle);
}

void em_tune_force_nothing(void)
{
    write_setting(ALLREDUCE_SETTING, "auto");
    write_setting(OTHERS_SETTING, "");
}

static void force(em_family family, const char *algorithm)
{
    char item[64];
    snprintf(item, sizeof item, "%s=%s", em_family_name(family), algorithm);
    if (family == EM_ALLREDUCE_FAMILY)
        write_setting(ALLREDUCE_SETTING, algorithm);
    else
        write_setting(OTHERS_SETTING, item);
}

double em_tune_time(em_algorithm_id algorithm, void *trial)
{
    const em_trial *it = trial;
    em_point point = {.kind = em_case_find(em_family_name(it->family)),
                      .comm = it->comm,
                      .bytes = it->bytes,
                      .element = it->element,
                      .operation = EM_SUM};
    em_timing timing = {0};
    force(it->family, em_algorithms[algorithm].name);
    em_point_measure(&point, it->seconds, &timing);
    em_tune_force_nothing();
    if (!timing.correct) {
        fprintf(stderr, "empich tune: %s gave a wrong %s of %zu bytes; please report this\n",
                em_algorithms[algorithm].name, em_family_name(it->family), it->bytes);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
    }
    return timing.median;
}
