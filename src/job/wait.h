/* The one policy for waiting: poll while this process has a core to itself, and give the core away
 * while it is crowded, that is, while other processes are waiting for it. */
#ifndef EM_JOB_WAIT_H
#define EM_JOB_WAIT_H

#include <stdatomic.h>

#include "job/idle.h"
#include "job/mpich.h"

/* Call it at the start, and whenever the answer changes. */
void em_wait_set_pace(bool uses_network);

/* A poll has found work, so em_idle starts its count again. */
static inline void em_not_idle(void)
{
    extern atomic_int em_idle_polls;
    atomic_store_explicit(&em_idle_polls, 0, memory_order_relaxed);
}

bool em_is_crowded(void);
void em_not_crowded(void);

/* Runs nonblocking collectives and polls shared memory and the network, once each, and calls
 * em_idle if none had work. The caller does not hold the transport's lock. Returns an MPI error. */
static inline int em_poll(void)
{
    MPID_Progress_state state = {.flag = MPIDI_PROGRESS_ALL, .vci_count = 1};
    return MPID_Progress_test(&state);
}

/* These go around one poll, below MPI_THREAD_MULTIPLE. The first says whether em_idle may yield in
 * it, and the second whether it was called. */
void em_idle_watch(bool may_yield);
bool em_idle_has_run(void);

#endif
