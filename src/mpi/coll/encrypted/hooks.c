#include "job/mpich.h"

#include "mpi/coll/encrypted/hooks.h"

#include "mpi/coll/encrypted/aggregation.h"
#include "mpi/coll/encrypted/background.h"
#include "mpi/coll/encrypted/blocking.h"
#include "mpi/coll/encrypted/calls/builders.h"
#include "mpi/coll/encrypted/communicators.h"
#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/engine/scratch.h"
#include "mpi/coll/encrypted/settings.h"

static em_process process = {.claim_mutex = PTHREAD_MUTEX_INITIALIZER};

void em_coll_init(void)
{
    em_coll_settings_load(&process);
    em_aggregation_start();
    em_counters_register(&process);
    em_background_init();
}

int em_coll_join_world(MPIR_Comm *world)
{
    return em_slots_join(&process.slots, world);
}

void em_coll_finalize(void)
{
    em_counters_report();
    em_aggregation_stop();
    em_background_finalize();
    em_slots_part(&process.slots);
    em_scratch_finalize();
    em_coll_settings_free();
}

void em_comm_forget(MPIR_Comm *comm)
{
    em_comm_detach(comm);
}

static void count_unserved_allreduce(const MPIR_Comm *comm)
{
    bool is_inter = comm->comm_kind == MPIR_COMM_KIND__INTERCOMM;
    if (comm->rank != 0 || MPIR_is_self_comm(comm) || (is_inter && !comm->is_low_group))
        return;
    const char *reason = is_inter ? "an intercommunicator" : "a stream or thread communicator";
    em_count_choice(
        &(em_choice){.asked = em_coll_forced_name(), .used = "mpich", .reason = reason});
}

int em_mpi_collective(em_collective collective, em_form form, const em_arguments *arguments,
                      MPIR_Comm *comm, MPIR_Request **request)
{
    em_comm *state = em_comm_of(comm, &process);
    if (!state) {
        if (collective == EM_ALLREDUCE)
            count_unserved_allreduce(comm);
        return EM_NOT_SERVED;
    }
    em_plan plan;
    em_plan_init(&plan, state);
    int outcome = em_builders[collective](&plan, arguments);
    if (outcome == MPI_SUCCESS && plan.protection && !state->keys)
        em_background_share_keys(state);
    if (outcome != MPI_SUCCESS || form == EM_BLOCKING) {
        outcome = outcome == MPI_SUCCESS ? em_blocking_run(&plan) : outcome;
        em_plan_release(&plan);
        return outcome;
    }
    *request = form == EM_NONBLOCKING ? em_background_run(&plan) : em_background_persist(&plan);
    return MPI_SUCCESS;
}

int em_persistent_start(void *persistent, MPIR_Request **request)
{
    *request = em_task_start(persistent);
    return MPI_SUCCESS;
}

void em_persistent_free(void *persistent)
{
    em_task_release(persistent);
}
