/* Freeing communicators and datatypes, whose delete callbacks may communicate.
 *
 * The callbacks run when the last reference goes. If a pending operation holds that one, it goes
 * under a lock or inside a message's handler. The free is then deferred to the end of the same
 * poll, or of the program's call that completed the operation. */
#ifndef EM_FIXES_DEFERRED_FREE_H
#define EM_FIXES_DEFERRED_FREE_H

#include <stdatomic.h>

#include "job/mpich.h"

/* The part of MPI_Comm_free that may wait or call the program. If it fails, the communicator is
 * still the program's. */
int em_close_comm(MPIR_Comm *comm);

/* For the start of MPI_Finalize, while every call still works, and whatever sessions stay open. */
int em_close_world_model(void);

/* `object`, a communicator or datatype with attributes, has lost its last reference. */
void em_defer_free(void *object);

extern atomic_bool em_has_deferred_frees;
void em_run_each_deferred_free(void);

static inline bool em_is_a_free_deferred(void)
{
    return unlikely(atomic_load_explicit(&em_has_deferred_frees, memory_order_relaxed));
}

/* The caller does not hold the transport's lock. */
static inline void em_run_deferred_frees(void)
{
    if (em_is_a_free_deferred())
        em_run_each_deferred_free();
}

#endif
