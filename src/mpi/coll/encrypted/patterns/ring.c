/* The ring: each of n blocks goes round once to be summed and once more to be shared. For m bytes:
 * 2(n - 1) steps, and 2m(n - 1)/n bytes each way, whatever n is. */
#include "mpi/coll/encrypted/patterns/pattern.h"

bool em_pattern_ring(em_place place, int index, em_step *step)
{
    int size = place.size;
    if (index >= 2 * (size - 1))
        return false;
    int block = (place.me + 2 * size - index) % size;
    step->send_to = (place.me + 1) % size;
    step->receive_from = (place.me + size - 1) % size;
    step->send = em_range_part(place.count, size, block);
    step->receive = em_range_part(place.count, size, (block + size - 1) % size);
    step->use = index < size - 1 ? EM_WITH_INPUT : EM_STORE;
    return true;
}
