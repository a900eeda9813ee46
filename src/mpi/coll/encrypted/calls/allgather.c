/* Within one node, each rank hands its block to all the others. Two cases are left to MPICH: larger
 * blocks, which it copies only once, and calls between nodes, where it sends no more than is
 * needed. */
#include "mpi/coll/encrypted/engine/plan.h"

#define LARGEST_BLOCK_BYTES ((size_t)64 << 10)

int em_build_allgather(em_plan *plan, const em_arguments *call)
{
    const em_comm *comm = plan->comm;
    size_t count = (size_t)call->recvcount;
    em_buffer_init(&plan->output, call->recvbuf, count, call->recvtype, EM_NO_HANDLE);
    size_t size = plan->output.bytes.count;
    if (size > LARGEST_BLOCK_BYTES || (size > 0 && comm->nodes > 1))
        return EM_NOT_SERVED;
    plan->output.bytes.count *= (size_t)comm->size;

    bool is_in_place = call->sendbuf == EM_IN_PLACE;
    if (!is_in_place) {
        em_buffer_init(&plan->input, call->sendbuf, (size_t)call->sendcount, call->sendtype,
                       EM_NO_HANDLE);
        if (plan->input.bytes.count != size)
            plan->error = em_runtime_size_error(plan->input.bytes.count, size);
    }
    em_range own = {0, size};
    /* After an error the others still wait for a block, and the send buffer may be too short. */
    if (is_in_place || plan->error) {
        plan->input = plan->output;
        own.first = (size_t)comm->rank * size;
    }
    /* One piece, so that no element is cut. */
    plan->longest_block = plan->piece_size = plan->unit = size;
    em_neighbours all_from_self = {comm->local_index, comm->local_size};
    em_plan_add(plan, (em_phase){EM_SHARE_INPUT, all_from_self, own, NULL});
    em_plan_add(plan, (em_phase){EM_COLLECT_INPUTS, all_from_self, own, NULL});
    return 0;
}
