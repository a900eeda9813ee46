/* Products of secrets. Each output costs every party one word, and one more if it is truncated. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_PRODUCTS_H
#define EM_PRIVATE_SHARES_PROTOCOLS_PRODUCTS_H

#include "private/shares/protocols/matrix.h"

/* For bits, this is AND. */
void em_shares_multiply(em_share *result, const em_share *a, const em_share *b);

void em_shares_select(em_share *result, const em_share *flags, const em_share *if_true,
                      const em_share *if_false);

/* These start with collectives over the party's ranks. */
void em_shares_dot(em_share *result, const em_share *a, const em_share *b);
void em_shares_matmul(em_share *result, const em_share *a, const em_share *b, em_dimensions size);

#endif
