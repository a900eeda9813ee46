#include "private/federation/background.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "private/errors.h"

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
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t for_thread, for_program;
    job *oldest, *running, *newest; /* those before `running` are done */
    bool is_stopping;

    /* What the thread waits for the program to do. */
    em_errand *errand;
    void *errand_argument;
    int errand_code;
    MPI_Request errand_request;

    double last_poll;
} em_background;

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

int em_run_errand(const em_federation *federation, em_errand *errand, void *argument)
{
    em_background *background = federation->background;
    if (!is_own_thread(background)) {
        MPI_Request request;
        int code = errand(federation, argument, &request);
        return code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code;
    }
    pthread_mutex_lock(&background->mutex);
    background->errand = errand;
    background->errand_argument = argument;
    pthread_cond_signal(&background->for_program);
    while (background->errand)
        pthread_cond_wait(&background->for_thread, &background->mutex);
    int code = background->errand_code;
    pthread_mutex_unlock(&background->mutex);
    return code;
}

void em_let_mpi_progress(void *federation)
{
    const em_federation *own = federation;
    int found = 0;
    if (!is_own_thread(own->background))
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, own->comm, &found, MPI_STATUS_IGNORE);
}

static void advance_errand(const em_federation *federation)
{
    em_background *background = federation->background;
    int code = MPI_SUCCESS, is_done = 0;
    if (background->errand_request == MPI_REQUEST_NULL)
        code = background->errand(federation, background->errand_argument,
                                  &background->errand_request);
    if (code == MPI_SUCCESS)
        code = MPI_Test(&background->errand_request, &is_done, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS && !is_done)
        return;
    pthread_mutex_lock(&background->mutex);
    background->errand = NULL;
    background->errand_code = code;
    background->errand_request = MPI_REQUEST_NULL;
    pthread_cond_signal(&background->for_thread);
    pthread_mutex_unlock(&background->mutex);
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

static void nap(em_background *background)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + NAP_NANOSECONDS;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(&background->for_program, &background->mutex, CLOCK_MONOTONIC, &until);
}

static void advance(em_federation *federation, bool may_nap)
{
    em_background *background = federation->background;
    pthread_mutex_lock(&background->mutex);
    if (may_nap && !background->errand && background->oldest == background->running)
        nap(background);
    job *done = background->oldest, *end = background->running;
    background->oldest = end;
    bool has_errand = background->errand;
    pthread_mutex_unlock(&background->mutex);

    if (has_errand)
        advance_errand(federation);
    else if (done == end)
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

static bool start_thread(em_federation *federation)
{
    em_background *background = malloc(sizeof *background);
    if (!background)
        return false;
    *background = (em_background){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .for_thread = PTHREAD_COND_INITIALIZER,
                                  .for_program = PTHREAD_COND_INITIALIZER,
                                  .errand_request = MPI_REQUEST_NULL};
    if (em_thread_start(&background->thread, work, background) != 0) {
        free(background);
        return false;
    }
    federation->background = background;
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
    free(background);
    federation->background = NULL;
}
