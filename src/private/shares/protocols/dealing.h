/* What place 0 does for places 1 and 2, where it knows one part of a secret and they the other. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_DEALING_H
#define EM_PRIVATE_SHARES_PROTOCOLS_DEALING_H

#include "private/shares/protocols/task.h"

/* Splits place 0's `words` between the other two. They are used up, as is its trio's message. Place
 * 2 gets its half in `words` at once, and place 1 a turn later, from em_finish_deal. */
void em_deal(em_trio *trio, em_ring ring, uint64_t *words, size_t count);
void em_finish_deal(em_trio *trio, uint64_t *words, size_t count);

/* Draws x0 and x1 of the task's result, which leaves x2 to be found. */
void em_draw_result(em_batch *batch);

/* For a step: makes the task's result the integers 0 and 1, from a plane of bits. Two rounds, and a
 * word from each party. Returns as a step does. */
bool em_convert_plane(em_batch *batch, em_pair plane);

/* The same for the XOR of place 0's plane, read in the first turn, and that of the other two, read
 * in the second. */
bool em_convert_parts(em_batch *batch, const uint64_t *plane);

#endif
