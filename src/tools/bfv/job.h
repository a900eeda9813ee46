/* What the actions of empich bfv share. Rank 0 does all the talking. */
#ifndef EM_TOOLS_BFV_JOB_H
#define EM_TOOLS_BFV_JOB_H

#include <empich.h>

#include "base/error.h"
#include "tools/bfv/options.h"

typedef struct {
    em_bfv_options options;
    int rank, ranks;
    EMPICH_Bfv bfv;
    int degree;
    MPI_Count batch; /* how many ciphertexts to handle at once */
    double started, last_shown;
} em_bfv_job;

/* Shows the cause if a call's `code` is an error, and returns whether it is not. */
bool em_bfv_succeeded(const em_bfv_job *job, int code);

/* Collective. The same for what rank 0 did alone, which gave `result`: 0, or -1 with `error`. */
bool em_bfv_first_succeeded(const em_bfv_job *job, int result, const em_error *error);

/* Collective. Gives rank 0 room for a batch's values. */
bool em_bfv_allocate_values(const em_bfv_job *job, int64_t **values);

/* Collective. Completes the output, and says so. */
bool em_bfv_commit(const em_bfv_job *job, EMPICH_Bfv_writer *writer, MPI_Count ciphertexts);

/* `share` is the part of the work that is done, or 0 if that is unknown. */
void em_bfv_show_progress(em_bfv_job *job, MPI_Count ciphertexts, double share);
void em_bfv_show_end(const em_bfv_job *job, MPI_Count ciphertexts);

#endif
