/* When to look at the network, and when to give the core away. */
#include "mpid/sealed/netmod.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"

/* A poll of the network is a system call, many times the cost of a poll of shared memory. */
#define CALLS_PER_POLL_WHILE_BUSY 16
#define CALLS_PER_POLL_ON_ONE_HOST 4096

/* Counting ranks and cores misses other jobs, threads, and containers that share a machine. So a
 * long wait yields now and then, and a yield that was slow shows that someone else wanted to run.
 */
#define IDLE_CALLS_PER_TRIAL 64
#define IDLE_CALLS_PER_TRIAL_ON_ONE_HOST 1024
#define SLOW_YIELD_SECONDS 1.5e-6
#define YIELDS_AFTER_SLOW 64

/* A receive that no message will match never ends, so finalize cannot wait for every request. */
#define FREED_REQUEST_SECONDS 0.5

/* Each holds a request and a copy of its header, about 1 KiB. */
#define UNACKNOWLEDGED_MAX 16384

static unsigned calls_per_poll_while_idle, skipped_calls;
static int idle_calls_per_trial;

/* Threads race on these harmlessly. */
static atomic_int idle_calls, yields_left;

static int load(atomic_int *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static void store(atomic_int *value, int number)
{
    atomic_store_explicit(value, number, memory_order_relaxed);
}

void em_progress_start(void)
{
    bool one_host = MPIR_Process.num_nodes == 1;
    calls_per_poll_while_idle = one_host ? CALLS_PER_POLL_ON_ONE_HOST : 1;
    idle_calls_per_trial = one_host ? IDLE_CALLS_PER_TRIAL_ON_ONE_HOST : IDLE_CALLS_PER_TRIAL;
}

int em_am_progress(int *made_progress)
{
    unsigned calls_per_poll = calls_per_poll_while_idle;
    if (*made_progress)
        calls_per_poll = MPL_MAX(calls_per_poll, CALLS_PER_POLL_WHILE_BUSY);
    if (MPIR_Process.size > 1 && (++skipped_calls >= calls_per_poll || em_net_is_sending())) {
        skipped_calls = 0;
        *made_progress |= em_net_progress();
    }
    if (*made_progress)
        store(&idle_calls, 0);
    em_destroy_doomed();
    return MPI_SUCCESS;
}

bool em_is_crowded(void)
{
    return load(&yields_left) > 0;
}

void em_idle(void)
{
    int left = load(&yields_left);
    store(&idle_calls, load(&idle_calls) + 1);
    if (left == 0 && load(&idle_calls) < idle_calls_per_trial)
        return;
    store(&idle_calls, 0);
    double start = em_now();
    sched_yield();
    store(&yields_left,
          em_now() - start > SLOW_YIELD_SECONDS ? YIELDS_AFTER_SLOW : MPL_MAX(left - 1, 0));
}

static void poll_everything(void)
{
    MPID_Progress_state state = {.flag = MPIDI_PROGRESS_ALL, .vci_count = 1};
    if (MPID_Progress_test(&state) != MPI_SUCCESS)
        em_abort("rank %d met an MPI error while it waited for earlier calls.", MPIR_Process.rank);
}

void em_pace_one_sided(MPIR_cc_t *unacknowledged)
{
    if (MPIR_cc_get(*unacknowledged) <= UNACKNOWLEDGED_MAX)
        return;
    MPID_THREAD_CS_EXIT(VCI, MPIDI_VCI(0).lock);
    while (MPIR_cc_get(*unacknowledged) > UNACKNOWLEDGED_MAX / 2)
        poll_everything();
    MPID_THREAD_CS_ENTER(VCI, MPIDI_VCI(0).lock);
}

void em_finish_leftovers(MPIR_Comm *comm)
{
    MPIR_Comm_bsend_finalize(comm);
    if (comm == MPIR_Process.comm_world)
        MPIR_Process_bsend_finalize();
    double deadline = em_now_coarse() + FREED_REQUEST_SECONDS;
    while (MPIR_Object_get_ref(comm) > 1 && em_now_coarse() < deadline)
        poll_everything();
    em_destroy_doomed();
}
