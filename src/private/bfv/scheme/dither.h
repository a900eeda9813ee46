/* Noise that has only been multiplied takes few distinct values. Far past the budget, all of them
 * can come round near multiples of Q/t, and the ciphertext then looks like a sound one of another
 * value. The calls refuse to go that far, but a file does not say how far it has come. So whatever
 * multiplies noise also fills the gaps between its values, from the ciphertext's own low bits,
 * which are public. Many copies of one term still leave gaps. */
#ifndef EM_PRIVATE_BFV_SCHEME_DITHER_H
#define EM_PRIVATE_BFV_SCHEME_DITHER_H

#include "private/bfv/scheme/context.h"

/* For this rank's part of a ciphertext that has the first `primes` primes. `norm` is the
 * Euclidean norm of the factors that made it. */
void em_bfv_dither(em_bfv *bfv, uint64_t *ciphertext, size_t primes, double norm);

#endif
