/* Comparison by carries, which is cheaper than a circuit. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_LESS_H
#define EM_PRIVATE_SHARES_PROTOCOLS_LESS_H

#include "private/shares/vector.h"

void em_shares_less(em_share *result, const em_share *a, const em_share *b);

#endif
