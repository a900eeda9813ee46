/* What takes integers through a Boolean circuit: equality, conversion and exact truncation. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_COMPARE_H
#define EM_PRIVATE_SHARES_PROTOCOLS_COMPARE_H

#include "private/shares/vector.h"

/* Of an integer and a fixed-point number, in either order. */
void em_shares_less_mixed(em_share *result, const em_share *a, const em_share *b);

void em_shares_equal(em_share *result, const em_share *a, const em_share *b);
void em_shares_shift(em_share *result, const em_share *a, unsigned bits);

/* The result has two bits or more. */
void em_shares_to_bits(em_share *result, const em_share *a);
void em_shares_from_bits(em_share *result, const em_share *a);

#endif
