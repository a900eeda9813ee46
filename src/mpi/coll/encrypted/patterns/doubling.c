/* Recursive doubling. For n members and m bytes: lg n steps, and m lg n bytes each way. */
#include "mpi/coll/encrypted/patterns/pattern.h"

static bool double_up(em_place place, int index, em_step *step)
{
    if (1 << index >= place.size)
        return false;
    int partner = place.me ^ (1 << index);
    step->send_to = step->receive_from = partner;
    step->send.count = step->receive.count = place.count;
    step->use = partner < place.me ? EM_THEIRS_ON_LEFT : EM_THEIRS_ON_RIGHT;
    return true;
}

bool em_pattern_doubling(em_place place, int index, em_step *step)
{
    return em_pattern_folded(double_up, 1, place, index, step);
}
