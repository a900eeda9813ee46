#include "mpid/fixes/deferred_free.h"

#include <pthread.h>
#include <sys/queue.h>

#include "job/abort.h"
#include "mpid/fixes/attributes.h"
#include "mpid/fixes/unmatched.h"

typedef struct entry {
    void *object;
    STAILQ_ENTRY(entry) queue;
} entry;

static STAILQ_HEAD(, entry) deferred = STAILQ_HEAD_INITIALIZER(deferred);
static pthread_mutex_t deferred_mutex = PTHREAD_MUTEX_INITIALIZER;
atomic_bool em_has_deferred_frees;

/* A callback may still receive from its communicator, so messages are dropped after it. */
static int close_now(MPIR_Comm *comm)
{
    int mpi_errno = em_delete_attributes(comm->handle, &comm->attributes);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = em_drop_unmatched(comm);
    return mpi_errno ? mpi_errno : MPIR_Comm_bsend_finalize(comm);
}

int em_close_comm(MPIR_Comm *comm)
{
    if (comm->attributes && MPIR_Object_get_ref(comm) > 1)
        return MPIR_Comm_bsend_finalize(comm);
    return close_now(comm);
}

int em_close_world_model(void)
{
    em_run_deferred_frees();
    /* The world's callbacks may still send to MPI_COMM_SELF, and give it attributes. */
    MPIR_Comm *self = MPIR_Process.comm_self;
    int mpi_errno = em_delete_attributes(self->handle, &self->attributes);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = close_now(MPIR_Process.comm_world);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = close_now(self);
    return mpi_errno ? mpi_errno : MPIR_Process_bsend_finalize();
}

void em_defer_free(void *object)
{
    entry *added = em_alloc(sizeof *added);
    added->object = object;
    pthread_mutex_lock(&deferred_mutex);
    STAILQ_INSERT_TAIL(&deferred, added, queue);
    em_has_deferred_frees = true;
    pthread_mutex_unlock(&deferred_mutex);
}

static entry *take_oldest(void)
{
    pthread_mutex_lock(&deferred_mutex);
    entry *oldest = STAILQ_FIRST(&deferred);
    if (oldest)
        STAILQ_REMOVE_HEAD(&deferred, queue);
    em_has_deferred_frees = !STAILQ_EMPTY(&deferred);
    pthread_mutex_unlock(&deferred_mutex);
    return oldest;
}

/* An error would belong to no call of the program's, so it is dropped, as MPICH does. */
static void free_object(void *object)
{
    if (HANDLE_GET_MPI_KIND(((MPIR_Handle_common *)object)->handle) == MPIR_COMM) {
        MPIR_Comm *comm = object;
        MPIR_Comm_add_ref(comm);
        (void)close_now(comm);
        (void)MPIR_Comm_release(comm);
    } else {
        MPIR_Datatype *type = object;
        MPIR_Datatype_ptr_add_ref(type);
        (void)em_delete_attributes(type->handle, &type->attributes);
        MPIR_Datatype_ptr_release(type);
    }
}

static bool is_held_by_this_thread(const MPID_Thread_mutex_t *mutex)
{
    return mutex->count > 0 && pthread_equal(mutex->owner, pthread_self());
}

void em_run_each_deferred_free(void)
{
    /* One callback must not begin in the middle of another's collective. MPICH also polls while it
     * empties a send buffer, and calls the program's operations while it runs a schedule. */
    static _Thread_local bool is_running;
    if (is_running || is_held_by_this_thread(&MPIR_THREAD_VCI_BSEND_MUTEX) ||
        is_held_by_this_thread(&MPIDIU_THREAD_SCHED_LIST_MUTEX))
        return;
    is_running = true;
    for (entry *oldest; (oldest = take_oldest()); free(oldest))
        free_object(oldest->object);
    is_running = false;
}
