/* The driver. A run is the state of a plan that is being carried out, with a few pieces under way
 * at once. Nothing here waits, so blocking, nonblocking and persistent calls differ only in who
 * calls em_run_advance. One thread at a time may use a run. */
#ifndef EM_COLL_RUN_H
#define EM_COLL_RUN_H

#include "mpi/coll/encrypted/engine/pipeline.h"

#define EM_PIPELINES 3

typedef struct em_run {
    em_run_state state;
    em_form form;
    size_t pieces, next_piece;
    int pipeline_count, busy_pipelines;
    struct em_agreement *agreement; /* while the ranks agree on the unit */
    TAILQ_ENTRY(em_run) link;       /* see queue.h */
    em_buffer output_copy;
    em_pipeline pipelines[EM_PIPELINES];
} em_run;

/* Gives a plan its number and its tags, so all ranks call this in the same order. Neither the plan
 * nor the run may move afterwards. */
void em_run_init(em_run *run, const em_plan *plan, em_form form);

/* The same, for the one plan of a communicator that ranks may start at different points among their
 * other calls. It must fit in one piece. */
void em_run_init_unordered(em_run *run, const em_plan *plan);

/* A persistent run may be started again once it is over. */
void em_run_start(em_run *run);

/* Does a bounded amount of work, and sets `moved` if there was any. True once the run is over. */
bool em_run_advance(em_run *run, bool *moved);

/* The MPI error code of a run, so far. */
int em_run_error(const em_run *run);

#endif
