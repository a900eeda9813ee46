/* HEAR: masking values so that they can be combined without a key.
 *
 * Participant i of n sends encode(x) + S(i) - S(i+1), in its scheme's group. S(i) is an AES-CTR
 * stream under the operation's key and S(n) is zero, so the contributions are independent and
 * uniform, and their total is hidden by S(0) alone.
 *
 * Masks hide data but do not protect it from change: authenticate every masked byte before use. */
#ifndef EM_CRYPTO_HEAR_MASKS_H
#define EM_CRYPTO_HEAR_MASKS_H

#include "crypto/hear/scheme.h"

typedef struct {
    const em_hear_scheme *scheme;
    em_hear_masks masks;
    size_t count;       /* of elements, which may take up to 256 MiB once masked */
    const void *scales; /* the run's agreed scales, if the scheme has any */
} em_hear_run;

/* Buffers may have any alignment. The two may be the same one if masked_size is the type's size,
 * and must not overlap otherwise. */
void em_hear_mask(const em_hear_run *run, const void *values, void *masked);

/* `total` is the combination of all the participants' masked runs. */
void em_hear_unmask(const em_hear_run *run, const void *total, void *values);

#endif
