/* A mutex that costs nothing below MPI_THREAD_MULTIPLE. */
#ifndef EM_COLL_LOCK_H
#define EM_COLL_LOCK_H

#include <mpidimpl.h>
#include <pthread.h>

static inline void em_lock(pthread_mutex_t *mutex)
{
    if (MPIR_IS_THREADED)
        pthread_mutex_lock(mutex);
}

static inline void em_unlock(pthread_mutex_t *mutex)
{
    if (MPIR_IS_THREADED)
        pthread_mutex_unlock(mutex);
}

#endif
