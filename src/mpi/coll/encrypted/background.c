#include "mpi/coll/encrypted/background.h"

#include "mpi/coll/encrypted/awaited.h"
#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/engine/queue.h"
#include "mpi/coll/encrypted/protection/aggregator.h"
#include "mpi/coll/encrypted/protection/group_keys.h"
#include "mpi/coll/encrypted/require.h"

struct em_task {
    em_run run; /* first, so that a run in the queue leads to its task */
    em_plan plan;
    MPIR_Request *request; /* of the latest start */
    atomic_int references; /* its maker has one, and a run under way has another */
    int ranks;             /* a persistent request may be freed after its communicator */
    bool shares_keys;
};

static em_run_list running;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* over that, and the runs in it */
static atomic_int tasks_sharing_keys;
static int hook;

static void hold_type(MPI_Datatype type)
{
    MPIR_Datatype_add_ref_if_not_builtin(type);
}

static void release_type(MPI_Datatype type)
{
    MPIR_Datatype_release_if_not_builtin(type);
}

static void visit_block_types(const em_blocks *blocks, int ranks, void (*visit)(MPI_Datatype))
{
    for (int rank = 0; rank < (blocks->each ? ranks : 1); rank++) {
        em_block block = em_block_of(blocks, rank);
        if (!em_is_packed(block))
            visit(block.type);
    }
}

/* The program may free a datatype or an operation while a call that uses it is under way. */
static void visit_types(const em_task *task, void (*visit)(MPI_Datatype))
{
    if (task->plan.input.element.type_handle != EM_NO_HANDLE)
        visit(task->plan.input.element.type_handle);
    visit_block_types(&task->plan.sent, task->ranks, visit);
    visit_block_types(&task->plan.received, task->ranks, visit);
}

static em_task *new_task(const em_plan *plan)
{
    em_task *task = em_scratch_take(sizeof *task);
    task->plan = *plan;
    atomic_init(&task->references, 1);
    task->shares_keys = false;
    task->ranks = plan->comm->size;
    visit_types(task, hold_type);
    if (plan->input.element.op_handle != EM_NO_HANDLE)
        MPIR_Op_add_ref_if_not_builtin(plan->input.element.op_handle);
    return task;
}

void em_task_release(em_task *task)
{
    if (--task->references > 0)
        return;
    visit_types(task, release_type);
    if (task->plan.input.element.op_handle != EM_NO_HANDLE)
        MPIR_Op_release_if_not_builtin(task->plan.input.element.op_handle);
    em_plan_release(&task->plan);
    em_scratch_return(task);
}

/* Without the mutex: this can destroy the communicator, and so call the program's callbacks. */
static void complete(em_task *task)
{
    MPIR_Request *request = task->request;
    request->status.MPI_ERROR = em_run_error(&task->run);
    if (task->shares_keys) {
        em_group_keys_derive(task->plan.comm, request->status.MPI_ERROR);
        tasks_sharing_keys--;
    }
    em_task_release(task);
    MPIR_Request_complete(request);
}

static int progress(int *made_progress)
{
    /* Another thread is at it, or this one is: a probe for a diverted transfer calls progress. */
    if (pthread_mutex_trylock(&mutex) != 0)
        return MPI_SUCCESS;
    em_run_list finished = TAILQ_HEAD_INITIALIZER(finished);
    *made_progress = em_aggregator_poll();
    *made_progress |= em_queue_advance(&running, &finished);
    if (TAILQ_EMPTY(&running))
        MPIR_Progress_hook_deactivate(hook);
    em_run *first = TAILQ_FIRST(&running);
    em_report_awaited(first ? first->state.plan->comm->process : NULL);
    pthread_mutex_unlock(&mutex);
    for (em_run *run = TAILQ_FIRST(&finished), *following; run; run = following) {
        following = TAILQ_NEXT(run, link);
        complete((em_task *)run);
    }
    return MPI_SUCCESS;
}

static MPIR_Request *on_communicator(MPIR_Request *request, const em_task *task)
{
    if (!request)
        em_out_of_memory();
    request->comm = task->plan.comm->mpi;
    MPIR_Comm_add_ref(request->comm);
    return request;
}

MPIR_Request *em_task_start(em_task *task)
{
    MPIR_Request *request = task->request =
        on_communicator(MPIR_Request_create_from_pool_safe(MPIR_REQUEST_KIND__COLL, 0, 2), task);
    task->references++;
    em_count_run(&task->plan);
    em_run_start(&task->run);
    pthread_mutex_lock(&mutex);
    bool is_over = em_queue_add(&running, &task->run);
    if (!is_over)
        MPIR_Progress_hook_activate(hook);
    pthread_mutex_unlock(&mutex);
    if (is_over)
        complete(task);
    return request;
}

static MPIR_Request *start_once(em_task *task)
{
    MPIR_Request *request = em_task_start(task);
    em_task_release(task); // NOLINT(clang-analyzer-unix.Malloc): the run had its own reference
    return request;
}

MPIR_Request *em_background_run(const em_plan *plan)
{
    em_task *task = new_task(plan);
    em_run_init(&task->run, &task->plan, EM_NONBLOCKING);
    return start_once(task);
}

MPIR_Request *em_background_persist(const em_plan *plan)
{
    em_task *task = new_task(plan);
    em_run_init(&task->run, &task->plan, EM_PERSISTENT);
    MPIR_Request *request =
        on_communicator(MPIR_Request_create(MPIR_REQUEST_KIND__PREQUEST_COLL), task);
    MPIR_Comm_save_inactive_request(request->comm, request);
    request->u.persist_coll.sched_type = MPIR_SCHED_ENCRYPTED;
    request->u.persist_coll.sched = task;
    request->u.persist_coll.real_request = NULL;
    return request;
}

void em_background_share_keys(em_comm *comm)
{
    em_plan plan;
    em_group_keys_plan(&plan, comm);
    em_task *task = new_task(&plan);
    task->shares_keys = true;
    tasks_sharing_keys++;
    em_run_init_unordered(&task->run, &task->plan);
    MPIR_Request_free(start_once(task));
}

/* No call has waited for the keys of a persistent request that was never started. */
static int finish_sharing_keys(void *unused)
{
    (void)unused;
    while (tasks_sharing_keys > 0)
        em_require(em_poll(), "make progress");
    return MPI_SUCCESS;
}

void em_background_init(void)
{
    TAILQ_INIT(&running);
    em_require(MPIR_Progress_hook_register(progress, &hook), "register for progress");
    MPIR_Add_finalize(finish_sharing_keys, NULL, MPIR_FINALIZE_CALLBACK_PRIO + 1);
}

void em_background_finalize(void)
{
    MPIR_Progress_hook_deregister(hook);
}
