#include "mpi/coll/encrypted/engine/queue.h"

#define MOST_RUNNING_PER_COMMUNICATOR 8

bool em_queue_add(em_run_list *running, em_run *run)
{
    em_comm *comm = run->state.plan->comm;
    bool takes_turns = run->form == EM_NONBLOCKING, moved;
    if (takes_turns && run->pipeline_count > 0 && comm->running == MOST_RUNNING_PER_COMMUNICATOR) {
        TAILQ_INSERT_TAIL(&comm->waiting, run, link);
        return false;
    }
    if (em_run_advance(run, &moved))
        return true;
    comm->running += takes_turns;
    TAILQ_INSERT_TAIL(running, run, link);
    return false;
}

static void pass_on_turn(em_run_list *running, em_comm *comm)
{
    em_run *successor = TAILQ_FIRST(&comm->waiting);
    if (!successor) {
        comm->running--;
        return;
    }
    TAILQ_REMOVE(&comm->waiting, successor, link);
    TAILQ_INSERT_TAIL(running, successor, link);
}

bool em_queue_advance(em_run_list *running, em_run_list *finished)
{
    bool moved = false;
    for (em_run *run = TAILQ_FIRST(running), *following; run; run = following) {
        following = TAILQ_NEXT(run, link);
        if (!em_run_advance(run, &moved))
            continue;
        TAILQ_REMOVE(running, run, link);
        TAILQ_INSERT_TAIL(finished, run, link);
        if (run->form == EM_NONBLOCKING)
            pass_on_turn(running, run->state.plan->comm);
        moved = true;
    }
    return moved;
}
