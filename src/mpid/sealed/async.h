/* What MPICH's progress thread (MPIR_CVAR_ASYNC_PROGRESS) does in place of polling without end. It
 * polls while that finds work, and sleeps while it finds none or the program itself is polling. */
#ifndef EM_SEALED_ASYNC_H
#define EM_SEALED_ASYNC_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    double last_change;     /* when there last was work, or the program last came or went */
    unsigned program_polls; /* during the thread's sleeps, since it last stood aside */
    bool stands_aside, wire_has_woken;
} em_async_pace;

/* Both are for the progress thread. The second returns after a few milliseconds at most. */
em_async_pace em_async_begin(void);
void em_async_poll_or_sleep(em_async_pace *pace);

/* For every other poll, under the transport's lock. */
static inline void em_async_note_poll(void)
{
    extern atomic_uint em_polls;
    atomic_store_explicit(&em_polls, atomic_load_explicit(&em_polls, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

#endif
