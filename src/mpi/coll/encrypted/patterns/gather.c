/* Bruck's allgather. For n members: lg n steps, rounded up, and n - 1 elements each way. */
#include "mpi/coll/encrypted/patterns/pattern.h"

bool em_pattern_gather(em_place place, int index, em_step *step)
{
    int held = 1 << index;
    if (held >= place.size)
        return false;
    int missing = place.size - held;
    step->send_to = (place.me + missing) % place.size;
    step->receive_from = (place.me + held) % place.size;
    step->send.count = (size_t)(held < missing ? held : missing);
    step->receive = (em_range){(size_t)held, step->send.count};
    return true;
}
