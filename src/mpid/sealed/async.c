#include "mpid/sealed/async.h"

#include <math.h>
#include <poll.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "mpid/fixes/deferred_free.h"
#include "mpid/sealed/also_awaited.h"
#include "mpid/sealed/netmod.h"

/* The tcp wire ends a sleep at once, but shared memory and the ucx wire cannot. So a sleep lasts
 * for a share of the time for which nothing has changed, within these limits. */
#define SLEEP_SHARE 0.25
#define SLEEP_SHARE_WHILE_STANDING_ASIDE 0.015
#define SHORTEST_BLIND_SLEEP_SECONDS 100e-6
#define SHORTEST_SLEEP_SECONDS 1e-3
#define LONGEST_SLEEP_SECONDS 4e-3

/* MPICH's schedules can take a step without saying so. */
#define IDLE_POLLS 3

/* Fewer are a program's tests between its computations. */
#define POLLS_OF_A_WAIT 16

#define SLICE_NANOSECONDS 200000

atomic_uint em_polls;

/* From Linux 6.12, a thread with a short time slice takes its core from a computing one as soon as
 * it wakes. Older kernels ignore the request. */
static void ask_for_short_slices(void)
{
    struct { /* the kernel's sched_attr, which older C libraries lack */
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

em_async_pace em_async_begin(void)
{
    ask_for_short_slices();
    pthread_setname_np(pthread_self(), "empich-progress");
    return (em_async_pace){.last_change = em_now()};
}

/* Not em_poll, whose yield would give a computing thread the core for a whole time slice. As in
 * MPICH's own loop, an error shows in its request. */
static bool poll_once(void)
{
    int hooks_had_work = 0, node_had_work = 0;
    if (!MPIR_Process.comm_world)
        return false;
    MPIR_Progress_hook_exec_all(&hooks_had_work);
    em_lock_transport();
#ifndef __clang_analyzer__ /* which misreads MPICH's inline code */
    MPIDI_SHM_progress(0, &node_had_work);
#endif
    bool network_had_work = em_network && em_net_progress(em_network);
    em_unlock_transport();
    em_run_deferred_frees();
    return hooks_had_work || node_had_work || network_had_work;
}

static bool finds_work(void)
{
    for (int i = 0; i < IDLE_POLLS; i++) {
        if (poll_once())
            return true;
    }
    return false;
}

static void take_sleep(em_async_pace *pace)
{
    /* A wire that has just woken the thread in vain would do so again at once. */
    bool watches_wire = em_network && !pace->stands_aside && !pace->wire_has_woken;
    struct pollfd wire = {watches_wire ? em_net_descriptor(em_network) : -1, POLLIN, 0};
    bool is_blind = !pace->stands_aside && (wire.fd < 0 || MPIR_Process.local_size > 1);
    double share = pace->stands_aside ? SLEEP_SHARE_WHILE_STANDING_ASIDE : SLEEP_SHARE;
    double seconds = fmax(is_blind ? SHORTEST_BLIND_SLEEP_SECONDS : SHORTEST_SLEEP_SECONDS,
                          fmin(share * (em_now() - pace->last_change), LONGEST_SLEEP_SECONDS));
    unsigned polls_before = em_polls;
    struct pollfd sources[] = {wire, watches_wire ? em_also_awaited() : wire};
    pace->wire_has_woken =
        ppoll(sources, 2, &(struct timespec){0, (long)(seconds * 1e9)}, NULL) > 0;
    pace->program_polls += em_polls - polls_before;
}

void em_async_poll_or_sleep(em_async_pace *pace)
{
    bool program_waits = pace->program_polls >= POLLS_OF_A_WAIT;
    if (program_waits != pace->stands_aside)
        pace->last_change = em_now();
    pace->stands_aside = program_waits;
    if (program_waits) {
        pace->program_polls = 0;
    } else if (finds_work()) {
        pace->last_change = em_now();
        pace->wire_has_woken = false;
        return;
    }
    take_sleep(pace);
}
