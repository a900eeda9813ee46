/* Lets a crowded wait (job/wait.h) sleep until a neighbour or the network wakes it. Yielding is not
 * enough: a fair scheduler gives a process that only yields as much time as one that works. */
#ifndef EM_SEALED_SLEEP_H
#define EM_SEALED_SLEEP_H

#include "job/wait.h"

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
    extern _Atomic em_awaited em_awaited_by_collectives;
    atomic_store_explicit(&em_awaited_by_collectives, what, memory_order_relaxed);
}

#endif
