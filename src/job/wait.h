/* The one policy for waiting: poll while this process has a core to itself, and give the core away
 * while it is crowded, that is, while other processes are waiting for it.
 *
 * Yielding is not enough for that. A fair scheduler gives a process that only yields as much time
 * as one that works, so a crowded wait goes to sleep. */
#ifndef EM_JOB_WAIT_H
#define EM_JOB_WAIT_H

#include <stdatomic.h>

#include "job/idle.h"
#include "job/mpich.h"

void em_wait_start(void);

/* No wait sleeps without a network, which may be NULL again. */
struct em_net;
void em_wait_on(struct em_net *network);

/* A poll has found work, so em_idle starts its count again. */
static inline void em_not_idle(void)
{
    extern atomic_int em_idle_polls;
    atomic_store_explicit(&em_idle_polls, 0, memory_order_relaxed);
}

/* A poll has left work that nothing would wake this process for. */
void em_must_poll_again(void);

bool em_is_crowded(void);

/* Runs nonblocking collectives and polls shared memory and the network, once each, and calls
 * em_idle if none had work. The caller does not hold the transport's lock. Returns an MPI error. */
static inline int em_poll(void)
{
    MPID_Progress_state state = {.flag = MPIDI_PROGRESS_ALL, .vci_count = 1};
    return MPID_Progress_test(&state);
}

/* The state of a loop that only a message or a collective can end. It starts as zeroes, and
 * `idle_polls` does so again whenever the loop itself has done anything. */
typedef struct {
    int idle_polls;
    bool is_for_collective;
} em_waiting;

static inline em_waiting em_waiting_for(const MPIR_Request *request)
{
    return (em_waiting){.is_for_collective = request->kind == MPIR_REQUEST_KIND__COLL ||
                                             request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL};
}

/* As em_poll, but it may sleep first. */
int em_poll_or_sleep(em_waiting *waiting);

/* What the collectives under way are waiting for. The first also serves if there are none. */
typedef enum { EM_SHORT_MESSAGES, EM_LONG_MESSAGES, EM_ONLY_SLOTS } em_awaited;

static inline void em_collectives_await(em_awaited what)
{
    extern atomic_int em_awaited_by_collectives;
    atomic_store_explicit(&em_awaited_by_collectives, (int)what, memory_order_relaxed);
}

#endif
