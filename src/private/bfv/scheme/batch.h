/* Plaintexts as n slots that add and multiply one by one, in SEAL's order. The parameters must have
 * slots (em_bfv_has_slots). No branch or index depends on a value. */
#ifndef EM_PRIVATE_BFV_SCHEME_BATCH_H
#define EM_PRIVATE_BFV_SCHEME_BATCH_H

#include "private/bfv/scheme/context.h"

/* Takes `count` values, at most n, modulo t. The other slots are 0. */
void em_bfv_encode(em_bfv *bfv, uint64_t *plaintext, const int64_t *values, size_t count);

/* Gives the first `count` slots: from 0 to t - 1, or if `centred` from -(t - 1)/2 to (t - 1)/2. */
void em_bfv_decode(em_bfv *bfv, int64_t *values, size_t count, const uint64_t *plaintext,
                   bool centred);

#endif
