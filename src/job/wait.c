#include "job/wait.h"

#include <sched.h>

#include "base/clock.h"

/* Counting ranks and cores misses other jobs, threads, and containers that share a machine. So a
 * long wait yields now and then as a trial: if that was slow, someone else wanted to run. */
#define IDLE_POLLS_PER_TRIAL 64
#define IDLE_POLLS_PER_TRIAL_ON_ONE_HOST 1024
#define SLOW_YIELD_SECONDS 1.5e-6
#define YIELDS_AFTER_SLOW 64

#define YIELDS_PER_POLL 8

/* Bounds the time that messages lose to sleeps to a twentieth. */
#define AWAKE_SECONDS (20e-6 * EM_LONGEST_SLEEP_MICROSECONDS)

static int idle_polls_per_trial;
static double awake_until;

/* Threads race on these harmlessly. */
atomic_int em_idle_polls;
static atomic_int yields_left;

static int load(atomic_int *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static void store(atomic_int *value, int number)
{
    atomic_store_explicit(value, number, memory_order_relaxed);
}

void em_wait_start(void)
{
    idle_polls_per_trial =
        MPIR_Process.num_nodes == 1 ? IDLE_POLLS_PER_TRIAL_ON_ONE_HOST : IDLE_POLLS_PER_TRIAL;
}

void em_idle(void)
{
    int left = load(&yields_left);
    store(&em_idle_polls, load(&em_idle_polls) + 1);
    if (left == 0 && load(&em_idle_polls) < idle_polls_per_trial)
        return;
    store(&em_idle_polls, 0);
    double start = em_now();
    sched_yield();
    store(&yields_left,
          em_now() - start > SLOW_YIELD_SECONDS ? YIELDS_AFTER_SLOW : MPL_MAX(left - 1, 0));
}

bool em_is_crowded(void)
{
    return load(&yields_left) > 0;
}

/* With threads, this one's polls may be what serves the others' calls. */
static bool may_skip_polls(void)
{
    return em_is_crowded() && !MPIR_IS_THREADED;
}

bool em_wait_yields(unsigned *waits)
{
    if (!may_skip_polls() || ++*waits % YIELDS_PER_POLL == 0)
        return false;
    sched_yield();
    return true;
}

bool em_wait_should_sleep(void)
{
    return may_skip_polls() && em_now() >= awake_until;
}

void em_wait_stay_awake(void)
{
    awake_until = em_now() + AWAKE_SECONDS;
}
