/* Each member hands its elements to the next, and the members after the first then double the span
 * of what they hold. For n members and m bytes: 1 + lg(n - 1) steps, rounded up, of m bytes each.
 */
#include "mpi/coll/encrypted/patterns/pattern.h"

bool em_pattern_prefix(em_place place, int index, em_step *step)
{
    int distance = index == 0 ? 1 : 1 << (index - 1), first = index == 0 ? 0 : 1;
    if (first + distance >= place.size || place.me < first)
        return false;
    step->send_to = place.me + distance;
    step->receive_from = place.me - distance;
    step->send.count = step->send_to < place.size ? place.count : 0;
    step->receive.count = step->receive_from >= first ? place.count : 0;
    step->use = index == 0 ? EM_STORE : EM_THEIRS_ON_LEFT;
    return true;
}
