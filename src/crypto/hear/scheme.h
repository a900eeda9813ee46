/* A scheme says how one operation on one type is carried in lanes that combine without a key. It
 * depends on the operation, the type and the number of participants, and never on the data, because
 * the choice shows on the wire. */
#ifndef EM_CRYPTO_HEAR_SCHEME_H
#define EM_CRYPTO_HEAR_SCHEME_H

#include "crypto/hear/types.h"

/* False if no encoding serves this operation, type and number of participants. */
bool em_hear_scheme_init(em_hear_scheme *scheme, em_hear_op op, const em_hear_type *type,
                         size_t participants);

/* For a scheme with scales (float sums): writes one unsigned scale per lane of `count` elements.
 * The participants must take their element-wise maximum before masking. Scales reveal exponents, so
 * they must travel encrypted. */
void em_hear_measure(const em_hear_scheme *scheme, const void *values, void *scales, size_t count);

#endif
