#include <sys/param.h>

#include "mpi/coll/encrypted/phases/bundles.h"
#include "mpi/coll/encrypted/tuning/select.h"

int em_build_alltoall(em_plan *plan, const em_arguments *call)
{
    plan->is_in_place = call->sendbuf == EM_IN_PLACE;
    plan->received = em_blocks_in_a_row(call->recvbuf, call->recvcount, call->recvtype);
    plan->sent = plan->is_in_place
                     ? plan->received
                     : em_blocks_in_a_row(call->sendbuf, call->sendcount, call->sendtype);
    size_t size = MAX(plan->sent.first.size, plan->received.first.size);
    em_algorithm_id algorithm;
    int outcome = em_select(plan, EM_ALLTOALL_FAMILY, size, &algorithm);
    if (outcome == 0)
        em_plan_deliveries(plan, em_limits_of(algorithm), size);
    return outcome;
}

int em_build_alltoallv(em_plan *plan, const em_arguments *call)
{
    int ranks = plan->comm->size;
    plan->is_in_place = call->sendbuf == EM_IN_PLACE;
    plan->received =
        em_blocks_placed(ranks, call->recvbuf, call->recvcounts, call->rdispls, call->recvtype);
    plan->sent = plan->is_in_place ? plan->received
                                   : em_blocks_placed(ranks, call->sendbuf, call->sendcounts,
                                                      call->sdispls, call->sendtype);
    return em_plan_by_block_size(plan, EM_ALLTOALL_FAMILY);
}

int em_build_alltoallw(em_plan *plan, const em_arguments *call)
{
    int ranks = plan->comm->size;
    plan->is_in_place = call->sendbuf == EM_IN_PLACE;
    plan->received =
        em_blocks_typed(ranks, call->recvbuf, call->recvcounts, call->rdispls, call->recvtypes);
    plan->sent = plan->is_in_place ? plan->received
                                   : em_blocks_typed(ranks, call->sendbuf, call->sendcounts,
                                                     call->sdispls, call->sendtypes);
    return em_plan_by_block_size(plan, EM_ALLTOALL_FAMILY);
}
