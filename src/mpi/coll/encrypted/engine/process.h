/* What the engine keeps for one process, whatever the communicator. */
#ifndef EM_COLL_PROCESS_H
#define EM_COLL_PROCESS_H

#include "mpi/coll/encrypted/engine/lock.h"
#include "shm/slots.h"

typedef enum {
    EM_STEPS,
    EM_BYTES_SEALED,
    EM_BYTES_OPENED,
    EM_BYTES_FORWARDED,
    EM_DIVERTED_TRANSFERS,
    EM_MESSAGES,
    EM_BYTES_COPIED_ONCE,
    EM_COUNTER_COUNT
} em_counter;

typedef struct {
    em_slots slots;              /* without memory if the node has none */
    pthread_mutex_t claim_mutex; /* over em_slots_claim and em_slots_leave */
    size_t piece_size;           /* MPIR_CVAR_ENCRYPT_PIECE_SIZE */
    int unfinished_messages[2];  /* short and long ones; kept only below MPI_THREAD_MULTIPLE */
    unsigned long long counters[EM_COUNTER_COUNT];
} em_process;

static inline void em_count_unfinished(em_process *process, const em_coll_message *message,
                                       int change)
{
    if (!*em_runtime_is_threaded)
        process->unfinished_messages[message->is_long] += change;
}

static inline void em_count(em_process *process, em_counter counter, size_t amount)
{
    if (*em_runtime_is_threaded)
        __atomic_fetch_add(&process->counters[counter], amount, __ATOMIC_RELAXED);
    else
        process->counters[counter] += amount;
}

#endif
