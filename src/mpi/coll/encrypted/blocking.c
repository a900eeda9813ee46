#include "mpi/coll/encrypted/blocking.h"

#include "job/wait.h"
#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/engine/run.h"
#include "mpi/coll/encrypted/require.h"

/* One small message each way is over sooner than a sleeping rank can be woken. */
static bool wait_is_long(const em_run *run)
{
    int nodes = run->state.plan->comm->nodes;
    return nodes > 2 || (nodes > 1 && run->pieces > 1);
}

static void sleep_until_slot_is_filled(em_run *run, const em_slots *slots)
{
    bool moved = false;
    em_slots_announce_sleep(slots);
    em_run_advance(run, &moved);
    if (!em_slots_sleep(slots, moved ? 0 : EM_LONGEST_SLEEP_MICROSECONDS) && !moved)
        em_require(em_wait_after_sleep(), "make progress");
}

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

static void wait_a_moment(em_run *run, unsigned *waits)
{
    const em_comm *comm = run->state.plan->comm;
    /* Ranks that disagree about a length may also count pieces differently, and wait for ever. */
    if (run->pieces > 1 && em_run_error(run) && errors_are_fatal(comm->mpi))
        em_require(em_run_error(run), "finish");
    const em_slots *slots = &comm->process->slots;
    if (comm->nodes > 1 && em_is_crowded() && slots->memory && em_run_waits_for_slots(run)) {
        if (wait_is_long(run) && em_wait_should_sleep()) {
            sleep_until_slot_is_filled(run, slots);
            return;
        }
        if (em_wait_yields(waits))
            return;
    }
    em_require(em_poll(), "make progress");
}

int em_blocking_run(const em_plan *plan)
{
    em_run run;
    em_count_run(plan);
    em_run_init(&run, plan, EM_BLOCKING);
    em_run_start(&run);
    unsigned waits = 0;
    for (bool moved = false; !em_run_advance(&run, &moved); moved = false) {
        if (!moved)
            wait_a_moment(&run, &waits);
    }
    return em_run_error(&run);
}
