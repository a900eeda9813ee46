#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"

/* An idle worker polls this long before it sleeps. That outlasts the sending of one chunk, so a
 * message of many chunks wakes it only once. */
#define POLL_SECONDS 200e-6

typedef struct {
    pthread_t thread;
    sem_t wake;
    atomic_bool asleep;
} worker;

static struct {
    /* Written only while no task is claimed or claimable. */
    void (*task)(void *context, int index);
    void *context;
    int count;

    atomic_int unclaimed, finished;
    atomic_int wanted; /* workers that the current run may use */
    atomic_bool stopping;
    int started;
    worker workers[EM_THREADS_MAX - 1];
} pool;

static bool run_one_task(void)
{
    int left = atomic_load(&pool.unclaimed);
    do {
        if (left == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&pool.unclaimed, &left, left - 1));
    pool.task(pool.context, pool.count - left);
    atomic_fetch_add(&pool.finished, 1);
    return true;
}

static void *work(void *argument)
{
    worker *self = argument;
    while (!atomic_load(&pool.stopping)) {
        double last_task = em_now();
        while (self - pool.workers < atomic_load(&pool.wanted) &&
               em_now() - last_task < POLL_SECONDS) {
            if (run_one_task())
                last_task = em_now();
            else
                sched_yield();
        }
        atomic_store(&self->asleep, true);
        sem_wait(&self->wake);
    }
    return NULL;
}

/* The child of a fork has none of the threads. */
static void forget_workers(void)
{
    memset(&pool, 0, sizeof pool);
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, forget_workers);
}

static void start_workers(int wanted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
    for (; pool.started < wanted; pool.started++) {
        worker *next = &pool.workers[pool.started];
        sem_init(&next->wake, 0, 0);
        atomic_store(&next->asleep, false);
        if (em_thread_start(&next->thread, work, next) != 0)
            break;
    }
}

void em_workers_run(int threads, int count, void (*task)(void *context, int index), void *context)
{
    int wanted = (threads < count ? threads : count) - 1;
    if (wanted <= 0) {
        for (int i = 0; i < count; i++)
            task(context, i);
        return;
    }
    pool.task = task;
    pool.context = context;
    pool.count = count;
    atomic_store(&pool.finished, 0);
    atomic_store(&pool.wanted, threads - 1);
    atomic_store(&pool.unclaimed, count);
    if (pool.started < wanted)
        start_workers(wanted);
    for (int i = 0; i < wanted && i < pool.started; i++) {
        if (atomic_load(&pool.workers[i].asleep) && atomic_exchange(&pool.workers[i].asleep, false))
            sem_post(&pool.workers[i].wake);
    }
    while (run_one_task())
        continue;
    /* Yielding lets a worker that shares this core finish. */
    for (int spins = 0; atomic_load(&pool.finished) < count; spins++) {
        if (spins > 4096)
            sched_yield();
    }
}

int em_workers_awake(void)
{
    int awake = 0;
    for (int i = 0; i < pool.started; i++)
        awake += !atomic_load(&pool.workers[i].asleep);
    return awake;
}

void em_workers_stop(void)
{
    atomic_store(&pool.stopping, true);
    for (int i = 0; i < pool.started; i++) {
        sem_post(&pool.workers[i].wake);
        pthread_join(pool.workers[i].thread, NULL);
        sem_destroy(&pool.workers[i].wake);
    }
    pool.started = 0;
    atomic_store(&pool.stopping, false);
}
