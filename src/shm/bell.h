/* Lets a process sleep until a neighbour has put something in shared memory for it, or a descriptor
 * is readable. A bell is a datagram socket, which a process opens when it first needs one.
 *
 * To sleep: announce it, look once more, and then sleep. One thread at a time may do that. */
#ifndef EM_SHM_BELL_H
#define EM_SHM_BELL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One for each process of the node, in shared memory, alone in a pair of cache lines. */
typedef struct {
    _Alignas(64) _Atomic uint64_t name; /* 0 until it first sleeps */
    atomic_bool is_broken;              /* a neighbour could not ring it */
    _Alignas(64) atomic_bool is_asleep;
} em_bell;

/* `bells` are zeroed. Without them, as on a node with one process, only the descriptor wakes it. */
void em_bells_attach(em_bell *bells, int self);
void em_bells_detach(void);

/* Returns false if this process cannot be woken, and so must not sleep. */
bool em_bell_announce_sleep(void);
void em_bell_withdraw(void);

/* Ends the announcement. Returns false if it slept for all of `microseconds`. */
bool em_bell_sleep(int descriptor, long microseconds);

void em_bell_ring_if_asleep(em_bell *bell);

/* After a change in shared memory that `process` may be waiting for. This costs nothing if that one
 * has never slept. The price is that it can miss the very first announcement. */
static inline void em_bell_ring(int process)
{
    extern em_bell *em_bells;
    if (em_bells && atomic_load_explicit(&em_bells[process].name, memory_order_relaxed))
        em_bell_ring_if_asleep(&em_bells[process]);
}

#endif
