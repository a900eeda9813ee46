/* Values into shares and back, on one lane. Every party takes part, outside the trio too. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_SHARING_H
#define EM_PRIVATE_SHARES_PROTOCOLS_SHARING_H

#include "private/shares/vector.h"

/* On the owner, `own` has this lane's encoded values, and is used up. In the trio it must be the
 * result's first component. */
void em_shares_input(em_share *result, int owner, uint64_t *own);

/* Writes this lane's range of `values` on party `to`, or on all for EMPICH_ALL. */
void em_shares_reveal(const em_share *vector, int to, void *values);

#endif
