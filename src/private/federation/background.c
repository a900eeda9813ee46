#include "private/federation/background.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/thread.h"
#include "private/errors.h"
#include "private/federation/pace.h"

/* MPI_Wait polls in a tight loop, which could take the thread's core. So a poll that follows the
 * last one at once sleeps a little, or until the thread has news. */
#define TIGHT_LOOP_SECONDS 5e-6
#define NAP_NANOSECONDS 500000

typedef struct job {
    struct job *next;
    em_federation *federation; /* NULL once the request is complete */
    const char *name;
    em_task *task;
    em_failure failure;
    int code;
    MPI_Request request;
    atomic_int owners; /* the queue and the request */
    alignas(max_align_t) char arguments[];
} job;

typedef struct em_background {
    LIST_ENTRY(em_background) link;
    const em_federation *federation;
    pthread_t thread;
    bool may_call_mpi;
    pthread_mutex_t mutex;
    pthread_cond_t for_thread, for_program;
    job *oldest, *running, *newest; /* those before `running` are done */
    bool is_stopping;

    /* What the thread waits to have done in MPI. */
    em_errand *_Atomic errand;
    void *errand_argument;
    int errand_code;
    MPI_Request errand_request;

    _Atomic double last_poll;
} em_background;

/* Parties may wait for their federations in different orders, so a wait runs the errands of all.
 * Whoever runs errands holds the mutex. */
static LIST_HEAD(, em_background) backgrounds;
static pthread_mutex_t backgrounds_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_finalizing;

static bool is_own_thread(const em_background *background)
{
    return background && pthread_equal(pthread_self(), background->thread);
}

static void *work(void *argument)
{
    em_background *background = argument;
    pthread_mutex_lock(&background->mutex);
    while (!background->is_stopping) {
        job *next = background->running;
        if (!next) {
            pthread_cond_wait(&background->for_thread, &background->mutex);
            continue;
        }
        pthread_mutex_unlock(&background->mutex);
        next->task(next->federation, next->arguments, &next->failure);
        pthread_mutex_lock(&background->mutex);
        background->running = next->next;
        pthread_cond_signal(&background->for_program);
    }
    pthread_mutex_unlock(&background->mutex);
    return NULL;
}

/* Returns whether there was one. */
static bool advance_errand(em_background *background)
{
    em_errand *errand = background->errand;
    if (!errand)
        return false;
    int code = MPI_SUCCESS, is_done = 0;
    if (background->errand_request == MPI_REQUEST_NULL)
        code = errand(background->federation, background->errand_argument,
                      &background->errand_request);
    if (code == MPI_SUCCESS)
        code = MPI_Test(&background->errand_request, &is_done, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS && !is_done)
        return true;
    pthread_mutex_lock(&background->mutex);
    background->errand = NULL;
    background->errand_code = code;
    background->errand_request = MPI_REQUEST_NULL;
    pthread_mutex_unlock(&background->mutex);
    pthread_cond_signal(&background->for_thread);
    return true;
}

static bool advance_errands(bool is_program)
{
    if (pthread_mutex_trylock(&backgrounds_mutex) != 0)
        return false;
    bool has_found = false;
    for (em_background *each = LIST_FIRST(&backgrounds); each; each = LIST_NEXT(each, link))
        has_found |= (is_program || !is_finalizing) && advance_errand(each);
    pthread_mutex_unlock(&backgrounds_mutex);
    return has_found;
}

static void nap(em_background *background, pthread_cond_t *news)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + NAP_NANOSECONDS;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(news, &background->mutex, CLOCK_MONOTONIC, &until);
}

/* Runs its own errand where it may. Not in MPI_Wait, which MPI_Finalize could not interrupt. */
static void await_errand(em_background *background)
{
    for (em_pace pace = {0}; background->errand && background->may_call_mpi;) {
        pthread_mutex_unlock(&background->mutex);
        advance_errands(false);
        bool is_slow = background->errand && em_pace_idle(&pace, true) > 0;
        pthread_mutex_lock(&background->mutex);
        if (is_slow && background->errand) {
            pthread_cond_signal(&background->for_program);
            nap(background, &background->for_thread);
        }
    }
    if (background->errand)
        pthread_cond_signal(&background->for_program);
    while (background->errand)
        pthread_cond_wait(&background->for_thread, &background->mutex);
}

int em_run_errand(const em_federation *federation, em_errand *errand, void *argument)
{
    em_background *background = federation->background;
    if (!is_own_thread(background)) {
        MPI_Request request;
        int code = errand(federation, argument, &request);
        return code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code;
    }
    pthread_mutex_lock(&background->mutex);
    background->errand_argument = argument;
    background->errand = errand;
    await_errand(background);
    int code = background->errand_code;
    pthread_mutex_unlock(&background->mutex);
    return code;
}

void em_let_mpi_progress(void *federation)
{
    const em_federation *own = federation;
    int found = 0;
    if (!is_own_thread(own->background) && !advance_errands(true))
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, own->comm, &found, MPI_STATUS_IGNORE);
}

static int let_go(void *state)
{
    job *own = state;
    if (atomic_fetch_sub(&own->owners, 1) == 1)
        free(own);
    return MPI_SUCCESS;
}

static void complete(job *done)
{
    if (done->failure.error_class != MPI_SUCCESS)
        done->code = em_raise(done->federation->joined, done->name, done->failure.error_class,
                              &done->failure.reason);
    done->federation = NULL;
    MPI_Grequest_complete(done->request);
    let_go(done);
}

static void advance(em_federation *federation, bool may_nap)
{
    em_background *background = federation->background;
    pthread_mutex_lock(&background->mutex);
    if (may_nap && !background->errand && background->oldest == background->running)
        nap(background, &background->for_program);
    job *done = background->oldest, *end = background->running;
    background->oldest = end;
    pthread_mutex_unlock(&background->mutex);

    if (done == end)
        em_let_mpi_progress(federation);
    for (job *next = NULL; done != end; done = next) {
        next = done->next;
        complete(done);
    }
}

static int poll_request(void *state, MPI_Status *status)
{
    (void)status;
    em_federation *federation = ((job *)state)->federation;
    if (federation) {
        advance(federation, em_now() - federation->background->last_poll < TIGHT_LOOP_SECONDS);
        federation->background->last_poll = em_now();
    }
    return MPI_SUCCESS;
}

/* MPI calls this again until the request is complete. */
static int wait_for_request(int count, void **states, double timeout, MPI_Status *status)
{
    (void)timeout;
    for (int i = 0; i < count; i++)
        poll_request(states[i], status);
    return MPI_SUCCESS;
}

static int describe_request(void *state, MPI_Status *status)
{
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    MPI_Status_set_cancelled(status, 0);
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    return ((job *)state)->code;
}

/* As with any collective, there is no cancelling. */
static int cancel_request(void *state, int is_complete)
{
    (void)state;
    (void)is_complete;
    return MPI_SUCCESS;
}

static int stop_errands(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm;
    (void)key;
    (void)value;
    (void)unused;
    pthread_mutex_lock(&backgrounds_mutex);
    is_finalizing = true;
    pthread_mutex_unlock(&backgrounds_mutex);
    return MPI_SUCCESS;
}

static void watch_for_finalize(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_errands, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

/* A program may finalize with calls unfinished, as Python does after an exception. Sessions give
 * no warning of that. */
static bool may_threads_call_mpi(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int has_world = 0, level = MPI_THREAD_SINGLE;
    MPI_Initialized(&has_world);
    if (has_world)
        MPI_Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE && pthread_once(&once, watch_for_finalize) == 0;
}

static bool start_thread(em_federation *federation)
{
    em_background *background = malloc(sizeof *background);
    if (!background)
        return false;
    *background = (em_background){.federation = federation,
                                  .may_call_mpi = may_threads_call_mpi(),
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .for_thread = PTHREAD_COND_INITIALIZER,
                                  .for_program = PTHREAD_COND_INITIALIZER,
                                  .errand_request = MPI_REQUEST_NULL};
    if (em_thread_start(&background->thread, work, background) != 0) {
        free(background);
        return false;
    }
    federation->background = background;
    pthread_mutex_lock(&backgrounds_mutex);
    LIST_INSERT_HEAD(&backgrounds, background, link);
    pthread_mutex_unlock(&backgrounds_mutex);
    return true;
}

int em_background_start(em_federation *federation, const char *name, em_task *task,
                        const void *arguments, size_t size, MPI_Request *request, em_error *error)
{
    job *added =
        federation->background || start_thread(federation) ? malloc(sizeof *added + size) : NULL;
    if (!added || MPIX_Grequest_start(describe_request, let_go, cancel_request, poll_request,
                                      wait_for_request, added, request) != MPI_SUCCESS) {
        free(added);
        return em_fail(error, "there is no memory or no thread for a nonblocking call. Raise the "
                              "limits (ulimit), or use the blocking form");
    }
    *added = (job){NULL, federation, name, task, .request = *request, .owners = 2};
    memcpy(added->arguments, arguments, size);

    em_background *background = federation->background;
    pthread_mutex_lock(&background->mutex);
    *(background->oldest ? &background->newest->next : &background->oldest) = added;
    background->newest = added;
    if (!background->running)
        background->running = added;
    pthread_cond_signal(&background->for_thread);
    pthread_mutex_unlock(&background->mutex);
    return 0;
}

void em_background_finish(em_federation *federation)
{
    em_background *background = federation->background;
    while (background && !is_own_thread(background) && background->oldest)
        advance(federation, true);
}

void em_background_stop(em_federation *federation)
{
    em_background *background = federation->background;
    if (!background)
        return;
    em_background_finish(federation);
    pthread_mutex_lock(&background->mutex);
    background->is_stopping = true;
    pthread_cond_signal(&background->for_thread);
    pthread_mutex_unlock(&background->mutex);
    pthread_join(background->thread, NULL);
    pthread_mutex_lock(&backgrounds_mutex);
    LIST_REMOVE(background, link);
    pthread_mutex_unlock(&backgrounds_mutex);
    free(background);
    federation->background = NULL;
}
