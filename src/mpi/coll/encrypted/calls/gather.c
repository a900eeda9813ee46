#include "mpi/coll/encrypted/phases/bundles.h"
#include "mpi/coll/encrypted/phases/pairwise.h"
#include "mpi/coll/encrypted/tuning/select.h"

/* The root has described what it receives. */
static void describe_sent(em_plan *plan, const em_arguments *call)
{
    plan->destination = call->root;
    plan->is_in_place = plan->comm->rank == call->root && call->sendbuf == EM_IN_PLACE;
    plan->sent = plan->is_in_place ? em_blocks_alike(em_block_of(&plan->received, call->root))
                                   : em_one_block(call->sendbuf, call->sendcount, call->sendtype);
}

static void plan_pairwise(em_plan *plan, size_t size)
{
    if (plan->comm->rank != plan->destination) {
        plan->received = em_blocks_alike(em_bytes(NULL, size));
    } else if (plan->sent.first.size != size) {
        plan->error = em_runtime_size_error(plan->sent.first.size, size);
        plan->sent = em_blocks_alike(em_block_of(&plan->received, plan->destination));
    }
    em_plan_pairwise_gather(plan);
}

int em_build_gather(em_plan *plan, const em_arguments *call)
{
    bool is_root = plan->comm->rank == call->root;
    if (is_root)
        plan->received = em_blocks_in_a_row(call->recvbuf, call->recvcount, call->recvtype);
    describe_sent(plan, call);
    size_t size = (is_root ? plan->received : plan->sent).first.size;
    em_algorithm_id algorithm;
    int outcome = em_select(plan, EM_GATHER_FAMILY, size, &algorithm);
    if (outcome == 0 && algorithm == EM_PAIRWISE)
        plan_pairwise(plan, size);
    else if (outcome == 0)
        em_plan_deliveries(plan, em_limits_of(algorithm), size);
    return outcome;
}

int em_build_gatherv(em_plan *plan, const em_arguments *call)
{
    if (plan->comm->rank == call->root)
        plan->received = em_blocks_placed(plan->comm->size, call->recvbuf, call->recvcounts,
                                          call->displs, call->recvtype);
    describe_sent(plan, call);
    return em_plan_by_block_size(plan, EM_GATHER_FAMILY);
}
