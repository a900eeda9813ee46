/* Moving elements about within a party. It is collective over the party's ranks. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_ARRANGE_H
#define EM_PRIVATE_SHARES_PROTOCOLS_ARRANGE_H

#include "private/shares/vector.h"

/* Fills the result with the elements of parts[0] at `indices`, or if that is NULL, with one part
 * after another, starting again at the end. */
void em_shares_arrange(em_share *result, int part_count, em_share *const parts[],
                       const MPI_Count *indices);

#endif
