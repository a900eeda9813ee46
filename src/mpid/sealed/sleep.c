#include "mpid/sealed/sleep.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "mpid/fixes/on_node_queue.h"
#include "mpid/sealed/also_awaited.h"
#include "mpid/sealed/netmod.h"
#include "shm/bell.h"
#include "shm/mailbox.h"

/* A rank that waits for a short message stays up longest: its sleep costs more than one on slots,
 * and while one rank on a core is up, waking the others is cheap. */
#define MOST_YIELDS 256
static const int yields_before_sleep[] = {
    [EM_SHORT_MESSAGES] = MOST_YIELDS, [EM_LONG_MESSAGES] = 2, [EM_ONLY_SLOTS] = 2};

/* A count of idle polls above this means that the sleep has been announced. */
#define ANNOUNCED MOST_YIELDS

/* Longer than the kernel's tick, or every sleep would reprogram the timer. */
#define LONGEST_SLEEP_MICROSECONDS 5000

/* After a sleep that kept work waiting. It bounds the time lost that way to a tenth. */
#define CAUTIOUS_SECONDS (20e-6 * LONGEST_SLEEP_MICROSECONDS)

#define SLEEPS_PER_CHECK 8

_Atomic em_awaited em_awaited_by_collectives;
static double awake_until, watchful_until;

/* With threads, another one's poll may be what ends this one's wait. Nothing rings for room in a
 * neighbour's mailbox. */
static bool may_sleep(void)
{
    return !MPIR_IS_THREADED && em_network && em_on_node_queue_is_empty() &&
           em_now_coarse() >= awake_until;
}

/* A rank that needs only slots spares its neighbours the time that polls of the network take. */
static int poll_collectives(void)
{
    int had_work = 0;
    int mpi_errno = MPIR_Progress_hook_exec_all(&had_work);
    if (!had_work)
        em_idle();
    return mpi_errno;
}

static int poll_and_count(int *idle_polls, bool needs_only_slots, bool yields)
{
    em_idle_watch(yields);
    int mpi_errno = needs_only_slots ? poll_collectives() : em_poll();
    *idle_polls = em_idle_has_run() ? *idle_polls + 1 : 0;
    return mpi_errno;
}

static int sleep_and_poll(int *idle_polls, bool needs_only_slots)
{
    bool was_woken = em_bell_sleep(LONGEST_SLEEP_MICROSECONDS, em_also_awaited());
    *idle_polls = 0;
    if (was_woken && needs_only_slots)
        return MPI_SUCCESS;
    int mpi_errno = poll_and_count(idle_polls, false, false);
    if (was_woken || *idle_polls > 0)
        return mpi_errno;
    /* The sleep has kept work waiting. The next ones watch the network, and if that is not enough,
     * there are none for a while. */
    double now = em_now_coarse();
    *(now < watchful_until ? &awake_until : &watchful_until) = now + CAUTIOUS_SECONDS;
    return mpi_errno;
}

/* A yield just after a wake-up can be slow with nobody else there, so sleeping could keep itself
 * going. The kernel's count of the times that this thread has lost its core settles it. */
static bool is_truly_crowded(void)
{
    static unsigned sleeps;
    static long switches_before = -1;
    struct rusage usage;
    if (++sleeps % SLEEPS_PER_CHECK != 0 || getrusage(RUSAGE_THREAD, &usage) != 0)
        return true;
    bool has_lost_core = usage.ru_nivcsw != switches_before;
    switches_before = usage.ru_nivcsw;
    return has_lost_core;
}

static bool announce_sleep(bool needs_only_slots)
{
    if (!is_truly_crowded()) {
        em_not_crowded();
        return false;
    }
    if (needs_only_slots)
        return em_bell_announce_sleep(EM_NO_DESCRIPTOR);
    int descriptor = em_net_descriptor(em_network);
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
    em_awaited awaited = waiting->is_for_collective ? em_awaited_by_collectives : EM_SHORT_MESSAGES;
    bool needs_only_slots = awaited == EM_ONLY_SLOTS && !em_net_is_sending(em_network) &&
                            em_mailbox_cells_claimed() == em_mailbox_cells_consumed() &&
                            em_now_coarse() >= watchful_until;
    if (*idle_polls > ANNOUNCED)
        return sleep_and_poll(idle_polls, needs_only_slots);
    if (*idle_polls < yields_before_sleep[awaited])
        return poll_and_count(idle_polls, needs_only_slots, true);
    *idle_polls = announce_sleep(needs_only_slots) ? ANNOUNCED : 0;
    int mpi_errno = poll_and_count(idle_polls, needs_only_slots, *idle_polls == 0);
    if (*idle_polls == 0)
        em_bell_withdraw();
    return mpi_errno;
}
