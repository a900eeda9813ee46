/* A mutex that costs nothing below MPI_THREAD_MULTIPLE. */
#ifndef EM_COLL_LOCK_H
#define EM_COLL_LOCK_H

#include <pthread.h>

#include "mpi/coll/encrypted/engine/runtime.h"

static inline void em_lock(pthread_mutex_t *mutex)
{
    if (*em_runtime_is_threaded)
        pthread_mutex_lock(mutex);
}

static inline void em_unlock(pthread_mutex_t *mutex)
{
    if (*em_runtime_is_threaded)
        pthread_mutex_unlock(mutex);
}

#endif
