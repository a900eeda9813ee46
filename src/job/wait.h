/* The one policy for waiting: poll while this process has a core to itself, and give the core away
 * while it is crowded, that is, while other processes are waiting for it. */
#ifndef EM_JOB_WAIT_H
#define EM_JOB_WAIT_H

#include <stdatomic.h>

#include "job/idle.h"
#include "job/mpich.h"

/* Longer than the kernel's tick, or every sleep would reprogram the timer. */
#define EM_LONGEST_SLEEP_MICROSECONDS 5000

void em_wait_start(void);

/* A poll has found work, so em_idle starts its count again. */
static inline void em_not_idle(void)
{
    extern atomic_int em_idle_polls;
    atomic_store_explicit(&em_idle_polls, 0, memory_order_relaxed);
}

bool em_is_crowded(void);

/* Runs nonblocking collectives and polls shared memory and the network, once each, and calls
 * em_idle if none had work. The caller does not hold the transport's lock. Returns an MPI error. */
static inline int em_poll(void)
{
    MPID_Progress_state state = {.flag = MPIDI_PROGRESS_ALL, .vci_count = 1};
    return MPID_Progress_test(&state);
}

/* The rest is for a rank that waits only for others on its node. On a crowded core its polls delay
 * the ranks that it waits for, and hide from the scheduler which of them have work. */

/* For a short wait. Returns true if it has yielded the core, and false if the caller is to poll.
 * `waits` starts at 0. */
bool em_wait_yields(unsigned *waits);

/* For a long wait: true if the rank is to sleep until woken, EM_LONGEST_SLEEP_MICROSECONDS at
 * most. */
bool em_wait_should_sleep(void);

/* Stops sleeping for a while, because a sleep has kept messages waiting. */
void em_wait_stay_awake(void);

/* After a sleep that nobody ended: either the others are late, or someone needs this rank's
 * progress first. Returns an MPI error. */
static inline int em_wait_after_sleep(void)
{
    int had_work = 0;
    int mpi_errno = MPIR_Progress_hook_exec_all(&had_work);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIDI_NM_progress(0, &had_work);
#ifndef __clang_analyzer__ /* which misreads MPICH's inline code */
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIDI_SHM_progress(0, &had_work);
#endif
    if (had_work)
        em_wait_stay_awake();
    return mpi_errno;
}

#endif
