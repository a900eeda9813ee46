/* Whether a job must end, why, and with what status, from what its ranks have done. No I/O.
 *
 * One failure causes others: a rank aborts when its peer is gone, and that news can reach mpiexec
 * first. So the cause is the gravest event, and the earliest only among equals. */
#ifndef EM_PM_OUTCOME_H
#define EM_PM_OUTCOME_H

#include <stdbool.h>

#include "base/error.h"

typedef enum {
    EM_RANK_STARTED,  /* it has started an MPI program */
    EM_RANK_ENDED,    /* `code` is its wait status, or 0 while that is not known */
    EM_RANK_ABORTED,  /* with `code` and `reason`, which it has printed */
    EM_RANK_PLAINTEXT /* its MPI library is not ours */
} em_rank_event_kind;

typedef struct {
    em_rank_event_kind kind;
    int rank, code;
    int starts;  /* how many MPI programs it has started */
    bool in_mpi; /* it has not finalised the last of them */
    em_error reason;
} em_rank_event;

/* From the least grave to the gravest. */
typedef enum {
    EM_FAILURE_NONE,
    EM_FAILURE_NO_FINALIZE,
    EM_FAILURE_NO_START,
    EM_FAILURE_EXIT,
    EM_FAILURE_SIGNAL,
    EM_FAILURE_PLAINTEXT
} em_failure_kind;

typedef struct {
    const char *host; /* NULL if there is no such rank */
    int rank, starts, status;
} em_ended_rank;

/* Set the first two fields, and leave the rest zero. */
typedef struct {
    int ranks;
    bool survives_ranks; /* -disable-auto-cleanup */

    em_failure_kind failure;
    em_ended_rank failed;
    bool aborted;
    int abort_code;
    em_error abort_reason;
    int most_starts;
    em_ended_rank fewest_starts;
} em_outcome;

/* `host` must outlive `outcome`. */
void em_outcome_note(em_outcome *outcome, const em_rank_event *event, const char *host);

bool em_outcome_ends_job(const em_outcome *outcome);

/* The wait status of a job that must end. Only an abort with code 0 makes it 0. */
int em_outcome_status(const em_outcome *outcome);

/* Returns false if no rank has failed but by aborting. */
bool em_outcome_describe_failure(const em_outcome *outcome, em_error *description);

#endif
