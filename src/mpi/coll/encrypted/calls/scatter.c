#include "mpi/coll/encrypted/phases/bundles.h"
#include "mpi/coll/encrypted/phases/pairwise.h"
#include "mpi/coll/encrypted/tuning/select.h"

static void describe_received(em_plan *plan, const em_arguments *call)
{
    plan->source = call->root;
    plan->is_in_place = plan->comm->rank == call->root && call->recvbuf == EM_IN_PLACE;
    if (!plan->is_in_place)
        plan->received = em_one_block(call->recvbuf, call->recvcount, call->recvtype);
}

static void plan_pairwise(em_plan *plan, size_t size)
{
    if (plan->comm->rank != plan->source) {
        plan->sent = em_blocks_alike(em_bytes(NULL, size));
    } else if (!plan->is_in_place && plan->received.first.size != size) {
        plan->error = em_runtime_size_error(size, plan->received.first.size);
        plan->received = (em_blocks){0};
    }
    em_plan_pairwise_scatter(plan);
}

int em_build_scatter(em_plan *plan, const em_arguments *call)
{
    bool is_root = plan->comm->rank == call->root;
    if (is_root)
        plan->sent = em_blocks_in_a_row(call->sendbuf, call->sendcount, call->sendtype);
    describe_received(plan, call);
    size_t size = (is_root ? plan->sent : plan->received).first.size;
    em_algorithm_id algorithm;
    int outcome = em_select(plan, EM_SCATTER_FAMILY, size, &algorithm);
    if (outcome == 0 && algorithm == EM_PAIRWISE)
        plan_pairwise(plan, size);
    else if (outcome == 0)
        em_plan_deliveries(plan, em_limits_of(algorithm), size);
    return outcome;
}

int em_build_scatterv(em_plan *plan, const em_arguments *call)
{
    if (plan->comm->rank == call->root)
        plan->sent = em_blocks_placed(plan->comm->size, call->sendbuf, call->sendcounts,
                                      call->displs, call->sendtype);
    describe_received(plan, call);
    return em_plan_by_block_size(plan, EM_SCATTER_FAMILY);
}
