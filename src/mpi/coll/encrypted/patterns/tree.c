/* A binary tree, for reduce and bcast. Pieces follow each other through it, so m bytes cost a
 * member at most 2m one way and m the other, whatever the depth. */
#include "mpi/coll/encrypted/patterns/pattern.h"

/* Edge 0 leads to the parent, 1 and 2 to the children. Returns -1 where there is nobody. */
static int neighbour(em_place place, int edge)
{
    int me = (place.me + place.size - place.root) % place.size;
    int other = edge == 0 ? (me + 1) / 2 - 1 : 2 * me + edge;
    return other < 0 || other >= place.size ? -1 : (other + place.root) % place.size;
}

static void cross(em_place place, int edge, bool sends, em_step *step)
{
    step->send_to = step->receive_from = neighbour(place, edge);
    if (step->send_to >= 0)
        (sends ? &step->send : &step->receive)->count = place.count;
}

bool em_pattern_tree_up(em_place place, int index, em_step *step)
{
    if (index > 2)
        return false;
    cross(place, 2 - index, index == 2, step);
    step->use = EM_THEIRS_ON_RIGHT;
    return true;
}

bool em_pattern_tree_down(em_place place, int index, em_step *step)
{
    if (index > 2)
        return false;
    cross(place, index, index != 0, step);
    return true;
}
