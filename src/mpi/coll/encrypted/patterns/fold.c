/* Adjacent members pair up until a power of two is left, which keeps the members' order. The first
 * of a pair hands its elements to the second, skips the core's steps, and is sent the total: two
 * more steps. */
#include "mpi/coll/encrypted/patterns/pattern.h"

static int unfolded(int member, int pairs)
{
    return member < pairs ? 2 * member + 1 : member + pairs;
}

static void pair_step(em_place place, bool is_opening, em_step *step)
{
    bool sits_out = place.me % 2 == 0;
    step->send_to = step->receive_from = place.me ^ 1;
    if (sits_out == is_opening)
        step->send.count = place.count;
    else
        step->receive.count = place.count;
    step->use = is_opening ? EM_THEIRS_ON_LEFT : EM_STORE;
}

bool em_pattern_folded(em_pattern *core, int steps_per_doubling, em_place place, int index,
                       em_step *step)
{
    int doublings = 31 - __builtin_clz((unsigned)place.size);
    int pairs = place.size - (1 << doublings);
    bool is_paired = place.me < 2 * pairs;
    if (is_paired) {
        int last = place.me % 2 == 0 ? 1 : 1 + steps_per_doubling * doublings;
        if (index == 0 || index == last) {
            pair_step(place, index == 0, step);
            return true;
        }
        if (index-- > last)
            return false;
    }
    place.size -= pairs;
    place.me = is_paired ? place.me / 2 : place.me - pairs;
    if (!core(place, index, step))
        return false;
    step->send_to = unfolded(step->send_to, pairs);
    step->receive_from = unfolded(step->receive_from, pairs);
    return true;
}
