/* The usual stage: one round on the plain elements, which the netmod seals for each hop. */
#include "mpi/coll/encrypted/operation.h"

static bool next_round(em_lane *lane, int index, em_round *round)
{
    const em_operation *operation = lane->operation;
    if (index == 0 && operation->group.size > 1) {
        *round = (em_round){operation->pattern, &operation->element, lane->slice.count,
                            lane->partial,      lane->total,         false};
        return true;
    }
    /* Nothing arrives at the root of a broadcast, or at a leaf of a reduction. */
    const char *held = index == 0 ? lane->partial : lane->exchange.held;
    if (held != lane->total && operation->taker != EM_NO_ONE)
        memcpy(lane->total, held, lane->slice.count * operation->element.size);
    return false;
}

const em_stage em_stage_each_hop = {.next_round = next_round};
