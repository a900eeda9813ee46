#include "job/wait.h"

#include <sched.h>

#include "base/clock.h"
#include "net/net.h"
#include "shm/bell.h"

/* Counting ranks and cores misses other jobs, threads, and containers that share a machine. So a
 * long wait yields now and then as a trial: if that was slow, someone else wanted to run. */
#define IDLE_POLLS_PER_TRIAL 64
#define IDLE_POLLS_PER_TRIAL_ON_ONE_HOST 1024
#define SLOW_YIELD_SECONDS 1.5e-6
#define YIELDS_AFTER_SLOW 64

/* A rank that waits for a short message stays up longest: its sleep costs more than one on slots,
 * and while one rank on a core is up, waking the others is cheap. */
#define MOST_YIELDS_BEFORE_SLEEP 32
static const int yields_before_sleep[] = {
    [EM_SHORT_MESSAGES] = MOST_YIELDS_BEFORE_SLEEP, [EM_LONG_MESSAGES] = 2, [EM_ONLY_SLOTS] = 1};

/* A count of idle polls above this means that the sleep has been announced. */
#define ANNOUNCED MOST_YIELDS_BEFORE_SLEEP

/* Longer than the kernel's tick, or every sleep would reprogram the timer. */
#define LONGEST_SLEEP_MICROSECONDS 5000

/* After a sleep that kept work waiting. It bounds the time lost that way to a twentieth. */
#define AWAKE_SECONDS (20e-6 * LONGEST_SLEEP_MICROSECONDS)

static int idle_polls_per_trial;
static em_net *network;
static double awake_until;

/* Threads race on these harmlessly. */
atomic_int em_idle_polls, em_awaited_by_collectives;
static atomic_int yields_left, was_idle, must_poll_again, skips_yield;

static int load(atomic_int *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static void store(atomic_int *value, int number)
{
    atomic_store_explicit(value, number, memory_order_relaxed);
}

void em_wait_on(em_net *new_network)
{
    network = new_network;
}

void em_wait_start(void)
{
    idle_polls_per_trial =
        MPIR_Process.num_nodes == 1 ? IDLE_POLLS_PER_TRIAL_ON_ONE_HOST : IDLE_POLLS_PER_TRIAL;
}

void em_idle(void)
{
    store(&was_idle, true);
    if (load(&skips_yield))
        return;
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

void em_must_poll_again(void)
{
    store(&must_poll_again, true);
}

/* With threads, another one's poll may be what ends this one's wait. */
static bool may_sleep(void)
{
    return !MPIR_IS_THREADED && network && em_now_coarse() >= awake_until;
}

static int poll_and_count(int *idle_polls, bool yields)
{
    store(&was_idle, false);
    store(&must_poll_again, false);
    store(&skips_yield, !yields);
    int mpi_errno = em_poll();
    store(&skips_yield, false);
    *idle_polls = load(&was_idle) && !load(&must_poll_again) ? *idle_polls + 1 : 0;
    return mpi_errno;
}

static int sleep_and_poll(int *idle_polls)
{
    bool was_woken = em_bell_sleep(LONGEST_SLEEP_MICROSECONDS);
    *idle_polls = 0;
    int mpi_errno = poll_and_count(idle_polls, false);
    if (!was_woken && *idle_polls == 0)
        awake_until = em_now_coarse() + AWAKE_SECONDS;
    return mpi_errno;
}

static bool announce_sleep(bool on_slots)
{
    if (on_slots)
        return em_bell_announce_sleep(EM_NO_DESCRIPTOR);
    int descriptor = em_net_descriptor(network);
    return descriptor >= 0 && em_bell_announce_sleep(descriptor);
}

/* Between the announcement and the sleep come one poll and one look by the caller. */
int em_poll_or_sleep(em_waiting *waiting)
{
    int *idle_polls = &waiting->idle_polls;
    if (!em_is_crowded() || !may_sleep()) {
        *idle_polls = 0;
        int mpi_errno = em_poll();
        MPIDI_PROGRESS_YIELD();
        return mpi_errno;
    }
    if (*idle_polls > ANNOUNCED)
        return sleep_and_poll(idle_polls);
    int awaited = waiting->is_for_collective ? load(&em_awaited_by_collectives) : EM_SHORT_MESSAGES;
    if (*idle_polls < yields_before_sleep[awaited])
        return poll_and_count(idle_polls, true);
    bool on_slots = awaited == EM_ONLY_SLOTS && !em_net_is_sending(network);
    *idle_polls = announce_sleep(on_slots) ? ANNOUNCED : 0;
    int mpi_errno = poll_and_count(idle_polls, *idle_polls == 0);
    if (*idle_polls == 0)
        em_bell_withdraw();
    return mpi_errno;
}
