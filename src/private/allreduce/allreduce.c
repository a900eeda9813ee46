/* The private allreduce. A party's ranks reduce among themselves, so that each lane has its part;
 * the lanes reduce between the parties; and the ranks share the result. */
#include <inttypes.h>
#include <stdlib.h>

#include "private/allreduce/exchange.h"
#include "private/allreduce/plan.h"
#include "private/allreduce/real_extremes.h"
#include "private/errors.h"
#include "private/federation/background.h"
#include "private/federation/call.h"
#include "private/shares/extremum.h"

/* What a party of several ranks needs for its own two collectives. */
typedef struct {
    const em_allreduce_plan *plan;
    void *part; /* the party's reduced values for this rank's lane */
    MPI_Count *counts;
    MPI_Aint *starts;
} division;

static size_t count_of_part(const em_allreduce_plan *plan, int lane)
{
    return lane < 0 ? 0
                    : em_allreduce_part_start(plan, lane + 1) - em_allreduce_part_start(plan, lane);
}

static bool divide(division *parts, const em_federation *federation)
{
    const em_allreduce_plan *plan = parts->plan;
    parts->part = malloc(count_of_part(plan, federation->lane) * plan->size + 1);
    if (plan->terms.lanes == 1)
        return parts->part;
    parts->counts = calloc((size_t)federation->ranks, sizeof *parts->counts);
    parts->starts = calloc((size_t)federation->ranks, sizeof *parts->starts);
    if (!parts->part || !parts->counts || !parts->starts)
        return false;
    for (int lane = 0; lane < plan->terms.lanes; lane++)
        parts->counts[federation->holders[lane]] = (MPI_Count)count_of_part(plan, lane);
    for (int rank = 1; rank < federation->ranks; rank++)
        parts->starts[rank] = parts->starts[rank - 1] + (MPI_Aint)parts->counts[rank - 1];
    return true;
}

static int start_reducing(const em_federation *federation, void *argument, MPI_Request *request)
{
    const division *parts = argument;
    const em_allreduce_plan *plan = parts->plan;
    MPI_Op op = plan->op;
    if (plan->is_extremum && plan->type->kind == EM_VALUE_REAL)
        MPI_Op_create_c(op == MPI_MIN ? em_real_minimum : em_real_maximum, true, &op);
    int code = plan->terms.lanes == 1
                   ? MPI_Ireduce_c(plan->own, parts->part, (MPI_Count)plan->count, plan->party_type,
                                   op, federation->holders[0], federation->comm, request)
                   : MPI_Ireduce_scatter_c(plan->own, parts->part, parts->counts, plan->party_type,
                                           op, federation->comm, request);
    if (op != plan->op)
        MPI_Op_free(&op);
    return code;
}

static int start_sharing(const em_federation *federation, void *argument, MPI_Request *request)
{
    const division *parts = argument;
    const em_allreduce_plan *plan = parts->plan;
    if (plan->terms.lanes == 1)
        return MPI_Ibcast_c(plan->result, (MPI_Count)plan->count, plan->party_type,
                            federation->holders[0], federation->comm, request);
    return MPI_Iallgatherv_c(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, plan->result, parts->counts,
                             parts->starts, plan->party_type, federation->comm, request);
}

static void run_among_ranks(em_federation *federation, em_errand *errand, division *parts)
{
    if (federation->ranks > 1 && em_run_errand(federation, errand, parts) != MPI_SUCCESS)
        em_call_fail(federation, MPI_ERR_OTHER,
                     &(em_error){"a collective among one party's own ranks has failed"});
}

/* Returns the outliers of all parties, on lane 0 alone. */
static uint64_t run_between_parties(em_federation *federation, const division *parts,
                                    uint64_t outliers)
{
    const em_allreduce_plan *plan = parts->plan;
    int lane = federation->lane;
    if (lane < 0 || lane >= plan->terms.lanes || plan->count == 0)
        return 0;
    const void *own = federation->ranks > 1 ? parts->part : plan->own;
    void *result = (char *)plan->result + em_allreduce_part_start(plan, lane) * plan->size;
    size_t count = count_of_part(plan, lane);
    if (plan->is_extremum)
        em_shares_extremum(federation, own, result, count, plan->type, plan->op == MPI_MAX);
    else
        outliers = em_exchange_masked(federation, &plan->encoding, own, result, count, outliers);
    return lane == 0 ? outliers : 0;
}

static void describe_outliers(const em_allreduce_plan *plan, uint64_t all, uint64_t own,
                              em_failure *failure)
{
    failure->error_class = MPI_ERR_ARG;
    em_fail(&failure->reason,
            "%" PRIu64 " of the parties' values %s outside the bound %g or NaN, %" PRIu64
            " of them on this rank. Nothing was added. Clip the values, or raise the bound",
            all, all == 1 ? "is" : "are", plan->terms.bound, own);
}

static void run(em_federation *federation, const void *arguments, em_failure *failure)
{
    const em_allreduce_plan *plan = arguments;
    division parts = {.plan = plan};
    if (federation->ranks > 1 && !divide(&parts, federation))
        em_call_fail(federation, MPI_ERR_NO_MEM, &(em_error){"a rank has run out of memory"});
    uint64_t own_outliers =
        plan->terms.bound > 0 ? em_count_outliers(&plan->encoding, plan->own, plan->count) : 0;
    uint64_t outliers = own_outliers;
    if (em_call_begin_and_add(federation, &plan->terms, &outliers)) {
        /* Outliers could make the party's own sum trap, and it will not be used. */
        if (outliers == 0)
            run_among_ranks(federation, start_reducing, &parts);
        outliers = run_between_parties(federation, &parts, outliers);
        if (em_call_sync_and_add(federation, &outliers) && outliers == 0)
            run_among_ranks(federation, start_sharing, &parts);
    }
    em_call_conclude(federation, failure);
    if (failure->error_class == MPI_SUCCESS && outliers > 0)
        describe_outliers(plan, outliers, own_outliers, failure);
    free(parts.part);
    free(parts.counts);
    free(parts.starts);
}

int EMPICH_Allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type,
                     MPI_Op op, EMPICH_Federation federation)
{
    if (!federation)
        return em_refuse_null_federation(__func__);
    em_background_finish(federation);
    em_allreduce_plan plan;
    em_failure failure;
    int error_class = em_allreduce_make_plan(&plan, sendbuf, recvbuf, count, type, op, federation,
                                             &failure.reason);
    if (error_class != MPI_SUCCESS)
        return em_call_refuse(federation, __func__, error_class, &failure.reason);
    run(federation, &plan, &failure);
    if (failure.error_class == MPI_SUCCESS)
        return MPI_SUCCESS;
    return em_raise(federation->joined, __func__, failure.error_class, &failure.reason);
}

int EMPICH_Iallreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type,
                      MPI_Op op, EMPICH_Federation federation, MPI_Request *request)
{
    if (request)
        *request = MPI_REQUEST_NULL;
    if (!federation)
        return em_refuse_null_federation(__func__);
    if (!request)
        return em_call_refuse(federation, __func__, MPI_ERR_ARG, &(em_error){"`request` is NULL"});
    em_allreduce_plan plan;
    em_error error;
    int error_class =
        em_allreduce_make_plan(&plan, sendbuf, recvbuf, count, type, op, federation, &error);
    if (error_class == MPI_SUCCESS &&
        em_background_start(federation, __func__, run, &plan, sizeof plan, request, &error))
        error_class = MPI_ERR_NO_MEM;
    return error_class == MPI_SUCCESS ? MPI_SUCCESS
                                      : em_call_refuse(federation, __func__, error_class, &error);
}
