/* Rabenseifner's pattern: a reduce-scatter by recursive halving, then the same steps backwards as
 * an allgather. For n members and m bytes: 2 lg n steps, and 2m(n - 1)/n bytes each way. The
 * nearest partner comes first, so every partial result covers consecutive members. */
#include "mpi/coll/encrypted/patterns/pattern.h"

static bool halve_then_gather(em_place place, int index, em_step *step)
{
    int levels = __builtin_ctz((unsigned)place.size);
    if (index >= 2 * levels)
        return false;
    bool is_halving = index < levels;
    int level = is_halving ? index : 2 * levels - 1 - index;

    em_range kept = {0, place.count}, given = {0, 0};
    for (int i = 0; i <= level; i++) {
        em_range lower = {kept.first, kept.count / 2};
        em_range upper = {kept.first + lower.count, kept.count - lower.count};
        bool keeps_upper = place.me >> i & 1;
        kept = keeps_upper ? upper : lower;
        given = keeps_upper ? lower : upper;
    }

    int partner = place.me ^ (1 << level);
    step->send_to = step->receive_from = partner;
    step->send = is_halving ? given : kept;
    step->receive = is_halving ? kept : given;
    if (is_halving)
        step->use = partner < place.me ? EM_THEIRS_ON_LEFT : EM_THEIRS_ON_RIGHT;
    return true;
}

bool em_pattern_halving(em_place place, int index, em_step *step)
{
    return em_pattern_folded(halve_then_gather, 2, place, index, step);
}
