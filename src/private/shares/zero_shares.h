/* The masks that hide a party's term from the neighbour that receives it. */
#ifndef EM_PRIVATE_SHARES_ZERO_SHARES_H
#define EM_PRIVATE_SHARES_ZERO_SHARES_H

#include "private/shares/trio.h"

/* Adds fresh words that are uniform to either other party, and add up to zero over the three. */
void em_add_zero_shares(em_trio *trio, em_ring ring, uint64_t *terms, size_t count);

#endif
