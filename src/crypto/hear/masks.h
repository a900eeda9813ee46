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
#include "crypto/keystream.h"

/* Names one participant's masks for one operation. The operation's key is derived at each use and
 * wiped after it, so this holds no secret. */
typedef struct {
    const em_keystream
        *group;           /* under a key that the participants share and use for nothing else */
    uint64_t call, start; /* never the same pair twice under that key; start is below 2^63 */
    uint32_t participant;
} em_hear_masks;

/* A run of an operation's elements. Runs may be cut anywhere, and differently for masking and
 * unmasking, but a participant must mask each element only once. */
typedef struct {
    const em_hear_scheme *scheme;
    const em_hear_masks *masks;
    uint64_t first; /* the index of its first element in the whole vector */
    size_t count;
    const void *scales; /* the run's agreed scales, if the scheme has any */
} em_hear_run;

/* Buffers may have any alignment. The two may be the same one if masked_size is the type's size,
 * and must not overlap otherwise. */
void em_hear_mask(const em_hear_run *run, const void *values, void *masked);

/* `total` is the combination of all the participants' masked runs. */
void em_hear_unmask(const em_hear_run *run, const void *total, void *values);

#endif
