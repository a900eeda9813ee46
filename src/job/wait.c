#include "job/wait.h"

#include <sched.h>

#include "base/clock.h"

/* Counting ranks and cores misses other jobs, threads, and containers that share a machine. So a
 * long wait yields now and then as a trial: if that was slow, someone else wanted to run. */
#define IDLE_POLLS_PER_TRIAL 64
#define IDLE_POLLS_PER_TRIAL_ON_ONE_HOST 1024
#define SLOW_YIELD_SECONDS 1.5e-6
#define YIELDS_AFTER_SLOW 64

/* Threads race on these harmlessly. */
atomic_int em_idle_polls;
static atomic_int idle_polls_per_trial, yields_left, has_run, skips_yield;

static int load(atomic_int *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static void store(atomic_int *value, int number)
{
    atomic_store_explicit(value, number, memory_order_relaxed);
}

void em_wait_set_pace(bool uses_network)
{
    store(&idle_polls_per_trial,
          uses_network ? IDLE_POLLS_PER_TRIAL : IDLE_POLLS_PER_TRIAL_ON_ONE_HOST);
}

void em_idle(void)
{
    store(&has_run, true);
    if (load(&skips_yield))
        return;
    int left = load(&yields_left);
    store(&em_idle_polls, load(&em_idle_polls) + 1);
    if (left == 0 && load(&em_idle_polls) < load(&idle_polls_per_trial))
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

void em_not_crowded(void)
{
    store(&yields_left, 0);
}

void em_idle_watch(bool may_yield)
{
    store(&has_run, false);
    store(&skips_yield, !may_yield);
}

bool em_idle_has_run(void)
{
    store(&skips_yield, false);
    return load(&has_run);
}
