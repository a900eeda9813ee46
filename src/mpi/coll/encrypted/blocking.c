#include "mpi/coll/encrypted/blocking.h"

#include "mpi/coll/encrypted/awaited.h"
#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/engine/run.h"
#include "mpi/coll/encrypted/protection/aggregator.h"
#include "mpi/coll/encrypted/require.h"

/* False for MPICH's inner communicators, whose errors go to another's handler. */
static bool errors_are_fatal(const MPIR_Comm *comm)
{
    if (MPIR_CONTEXT_READ_FIELD(SUBCOMM, comm->context_id) ||
        MPIR_CONTEXT_READ_FIELD(IS_LOCALCOMM, comm->context_id))
        return false;
    const MPIR_Comm *asked[] = {comm, MPIR_Process.comm_self, MPIR_Process.comm_world};
    for (size_t i = 0; i < sizeof asked / sizeof(void *); i++) {
        if (asked[i] && asked[i]->errhandler)
            return asked[i]->errhandler->handle == MPI_ERRORS_ARE_FATAL;
    }
    return true;
}

/* Ranks that disagree about a length may also count pieces differently, and wait for ever. */
static void stop_at_fatal_error(const em_run *run)
{
    if (run->pieces > 1 && em_run_error(run) && errors_are_fatal(run->state.plan->comm->mpi))
        em_require(em_run_error(run), "finish");
}

int em_blocking_run(const em_plan *plan)
{
    em_run run;
    em_count_run(plan);
    em_run_init(&run, plan, EM_BLOCKING);
    em_run_start(&run);
    em_waiting waiting = {.is_for_collective = true};
    for (bool moved = false; !em_run_advance(&run, &moved); moved = false) {
        stop_at_fatal_error(&run);
        em_report_awaited(plan->comm->process);
        if (em_aggregator_poll() || moved)
            waiting.idle_polls = 0;
        else
            em_require(em_poll_or_sleep(&waiting), "make progress");
    }
    em_report_awaited(NULL);
    return em_run_error(&run);
}
