#include "mpid/sealed/progress.h"

#include "job/wait.h"
#include "mpid/fixes/deferred_free.h"
#include "mpid/sealed/async.h"
#include "mpid/sealed/netmod.h"

/* A poll of the network is a system call, many times the cost of a poll of shared memory. */
#define CALLS_PER_POLL_WHILE_BUSY 16
#define CALLS_PER_POLL_ON_ONE_HOST 4096

static unsigned calls_per_poll_while_idle, skipped_calls;

void em_progress_set_pace(bool knows_other_jobs)
{
    bool uses_network = knows_other_jobs || MPIR_Process.num_nodes > 1;
    calls_per_poll_while_idle = uses_network ? 1 : CALLS_PER_POLL_ON_ONE_HOST;
    em_wait_set_pace(uses_network);
}

int em_am_progress(int *made_progress)
{
    em_async_note_poll();
    unsigned calls_per_poll = calls_per_poll_while_idle;
    if (*made_progress)
        calls_per_poll = MPL_MAX(calls_per_poll, CALLS_PER_POLL_WHILE_BUSY);
    if (em_network && (++skipped_calls >= calls_per_poll || em_net_is_sending(em_network))) {
        skipped_calls = 0;
        *made_progress |= em_net_progress(em_network);
    }
    if (*made_progress)
        em_not_idle();
    if (em_is_a_free_deferred()) {
        em_unlock_transport();
        em_run_each_deferred_free();
        em_lock_transport();
    }
    return MPI_SUCCESS;
}
