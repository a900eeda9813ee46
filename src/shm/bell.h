/* Lets a process sleep until a neighbour has put something in shared memory for it.
 *
 * To sleep: announce it, look once more, and then sleep. One thread at a time may do that.
 *
 * A plain sleep is on a futex. One that a descriptor can end too costs about twice as much: it is
 * on a datagram socket, which gets its name when it is first needed. */
#ifndef EM_SHM_BELL_H
#define EM_SHM_BELL_H

#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One for each process of the node, in shared memory, alone in a pair of cache lines. */
typedef struct {
    _Alignas(64) atomic_bool has_slept;
    atomic_bool is_socket_broken; /* a neighbour could not reach it */
    _Atomic uint64_t socket_name;
    _Alignas(64) atomic_int sleep; /* the kind that it has announced */
} em_bell;

/* `bells` are zeroed. Without them, as on a node with one process, only the descriptor wakes it. */
void em_bells_attach(em_bell *bells, int self);
void em_bells_detach(void);

#define EM_NO_DESCRIPTOR (-1)

/* Returns false if this process could not be woken, and so must not sleep. */
bool em_bell_announce_sleep(int descriptor);
void em_bell_withdraw(void);

/* Ends the announcement. Returns false if it slept for all of `microseconds`. If that named a
 * descriptor, `also` can end the sleep too. */
bool em_bell_sleep(long microseconds, struct pollfd also);

void em_bell_ring_if_asleep(em_bell *bell);

/* After a change in shared memory that `process` may be waiting for. This costs nothing if that one
 * has never slept. The price is that it can miss the very first announcement. */
static inline void em_bell_ring(int process)
{
    extern em_bell *em_bells;
    if (em_bells && atomic_load_explicit(&em_bells[process].has_slept, memory_order_relaxed))
        em_bell_ring_if_asleep(&em_bells[process]);
}

#endif
