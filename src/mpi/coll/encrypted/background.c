#include "mpi/coll/encrypted/background.h"

#include <utlist.h>

#include "job/secret.h"
#include "mpi/coll/encrypted/hooks.h"
#include "mpi/coll/encrypted/lock.h"
#include "mpid/sealed/sealed.h"

/* Later ones wait their turn, which bounds scratch memory and the work of a progress call. That is
 * safe because all ranks start them in one order; persistent ones have none, and never wait. */
#define MOST_RUNNING_PER_COMMUNICATOR 8

static em_operation *running;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int hook;

static _Noreturn void out_of_memory(void)
{
    em_abort("out of memory for a nonblocking collective.");
}

static em_operation *adopt(const em_operation *planned, em_sequence *sequence)
{
    em_operation *operation = MPL_malloc(sizeof *operation, MPL_MEM_COLL);
    if (!operation)
        out_of_memory();
    memcpy(operation, planned, offsetof(em_operation, lanes));
    operation->references = 1;
    MPIR_Datatype_add_ref_if_not_builtin(operation->element.type);
    MPIR_Op_add_ref_if_not_builtin(operation->element.op);
    em_operation_commit(operation, sequence);
    return operation;
}

em_operation *em_background_adopt(const em_operation *planned)
{
    return adopt(planned, &planned->comm->nonblocking);
}

void em_background_release(em_operation *operation)
{
    if (__atomic_sub_fetch(&operation->references, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    MPIR_Datatype_release_if_not_builtin(operation->element.type);
    MPIR_Op_release_if_not_builtin(operation->element.op);
    MPL_free(operation);
}

static void accept_secret(em_comm *comm, int mpi_errno)
{
    if (mpi_errno != MPI_SUCCESS)
        em_abort("ranks disagree about the order of a communicator's collectives, so its group "
                 "secret could not be shared.");
    em_derive_from_job_secret(comm->secret);
    comm->secret_is_ready = true;
}

/* Without the mutex: this can destroy the communicator, and so call the program's callbacks. */
static void complete(em_operation *operation)
{
    MPIR_Request *request = operation->request;
    request->status.MPI_ERROR = em_operation_error(operation);
    if (operation->comm->secret && operation->output == operation->comm->secret)
        accept_secret(operation->comm, request->status.MPI_ERROR);
    em_background_release(operation);
    MPIR_Request_complete(request);
}

static void retire(em_operation *operation)
{
    em_comm *comm = operation->comm;
    DL_DELETE(running, operation);
    if (operation->is_persistent)
        return;
    em_operation *successor = comm->waiting;
    if (!successor) {
        comm->running--;
        return;
    }
    DL_DELETE(comm->waiting, successor);
    DL_APPEND(running, successor);
}

static int progress(int *made_progress)
{
    /* Another thread is at it, or this one is: a probe for a parcel calls progress. */
    if (pthread_mutex_trylock(&mutex) != 0)
        return MPI_SUCCESS;
    em_operation *operation, *following, *finished = NULL;
    bool moved = false;
    DL_FOREACH_SAFE(running, operation, following)
    {
        if (em_operation_advance(operation, &moved)) {
            retire(operation);
            DL_APPEND(finished, operation);
        }
    }
    if (!running)
        MPIR_Progress_hook_deactivate(hook);
    pthread_mutex_unlock(&mutex);
    *made_progress = moved || finished;
    DL_FOREACH_SAFE(finished, operation, following)
    complete(operation);
    return MPI_SUCCESS;
}

MPIR_Request *em_background_start(em_operation *operation)
{
    em_comm *comm = operation->comm;
    MPIR_Request *request = MPIR_Request_create_from_pool_safe(MPIR_REQUEST_KIND__COLL, 0, 2);
    MPIR_Comm_add_ref(comm->mpi);
    request->comm = comm->mpi;
    operation->request = request;
    __atomic_add_fetch(&operation->references, 1, __ATOMIC_RELAXED);
    em_operation_start(operation);

    pthread_mutex_lock(&mutex);
    if (!operation->is_persistent && comm->running == MOST_RUNNING_PER_COMMUNICATOR) {
        DL_APPEND(comm->waiting, operation);
    } else {
        comm->running += !operation->is_persistent;
        DL_APPEND(running, operation);
        MPIR_Progress_hook_activate(hook);
        /* The first pieces travel while the program computes. */
        bool moved;
        em_operation_advance(operation, &moved);
    }
    pthread_mutex_unlock(&mutex);
    return request;
}

/* The first rank draws a salt, and the rest add zeroes to it over their sealed channels. The secret
 * itself is derived at the end, so it never passes through memory that a core dump holds. */
void em_background_share_secret(em_comm *comm)
{
    if (comm->secret)
        return;
    if (!(comm->secret = em_secret_alloc(EM_KEY_BYTES)))
        out_of_memory();
    if (comm->mpi->rank == 0)
        em_random(comm->secret, EM_KEY_BYTES);
    em_operation planned;
    em_operation_init(&planned, comm, MPI_IN_PLACE, comm->secret, EM_KEY_BYTES, MPI_BYTE, MPI_BOR);
    em_operation_plan(&planned, EM_ONE_LEADER, em_pattern_doubling, &em_stage_each_hop, -1);
    planned.is_persistent = true; /* so that it waits for no other operation */
    em_operation *operation = adopt(&planned, NULL);
    MPIR_Request_free(em_background_start(operation));
    em_background_release(operation);
}

int em_persistent_start(void *persistent, MPIR_Request **request)
{
    em_operation *operation = persistent;
    if (operation->comm->mpi->rank == 0)
        em_count_call(&operation->choice);
    *request = em_background_start(operation);
    return MPI_SUCCESS;
}

void em_persistent_free(void *persistent)
{
    em_background_release(persistent);
}

/* A secret may still be on its way for a persistent request that was never started. */
static int finish_secrets(void *unused)
{
    (void)unused;
    for (em_operation *operation = running; operation;) {
        if (operation->output != operation->comm->secret) {
            operation = operation->next;
            continue;
        }
        int mpi_errno = MPID_Progress_test(NULL);
        if (mpi_errno != MPI_SUCCESS)
            return mpi_errno;
        operation = running;
    }
    return MPI_SUCCESS;
}

void em_background_init(void)
{
    if (MPIR_Progress_hook_register(progress, &hook) != MPI_SUCCESS)
        em_abort("MPICH has no room for another progress hook.");
    MPIR_Add_finalize(finish_secrets, NULL, MPIR_FINALIZE_CALLBACK_PRIO + 1);
}

void em_background_finalize(void)
{
    MPIR_Progress_hook_deregister(hook);
}
