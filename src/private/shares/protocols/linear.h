/* What needs no other party. Numbers are first brought to the result's fraction. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_LINEAR_H
#define EM_PRIVATE_SHARES_PROTOCOLS_LINEAR_H

#include "private/shares/vector.h"

void em_shares_constant(em_share *result, const void *values);

void em_shares_add(em_share *result, const em_share *a, const em_share *b);
void em_shares_subtract(em_share *result, const em_share *a, const em_share *b);
void em_shares_copy(em_share *result, const em_share *a);
void em_shares_not(em_share *result, const em_share *a);

/* `b` is public, and the product needs no truncation. */
void em_shares_scale(em_share *result, const em_share *a, const em_share *b);

/* The lowest bit of each integer. */
void em_shares_parity(em_share *result, const em_share *a);

/* Collective over the party's ranks. */
void em_shares_sum(em_share *result, const em_share *a);

#endif
