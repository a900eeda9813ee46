/* Whether u + v carries out of 64 bits, where place 0 knows u, and places 1 and 2 know v. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_CARRIES_H
#define EM_PRIVATE_SHARES_PROTOCOLS_CARRIES_H

#include "private/shares/protocols/task.h"

/* Each element has so many sums, from 1 to 3. Its result is the XOR of their carries, of a bit that
 * place 0 knows, and of a bit that the other two know. */
typedef struct {
    unsigned sums;

    /* Gives this place's summands to em_carries_feed, and writes its bit for each element. */
    void (*prepare)(em_batch *batch, uint64_t *plane);
} em_carries;

/* It uses the trio's message, but not its spares. */
void em_carries_feed(em_batch *batch, unsigned sum, const uint64_t *summands);

/* Shares the results as the integers 0 and 1, in eight rounds. */
void em_shares_carries(em_share *result, const em_share *a, const em_share *b, em_carries *how);

#endif
