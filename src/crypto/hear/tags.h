/* Tags that add up as masked data does, so that a party without keys can combine both, and cannot
 * change either unnoticed. docs/aggregator.md has the argument.
 *
 * Participant i tags its chunk c with h(c) + s(i) - s(i+1). The hash h is linear and secret, the
 * pads s are as the masks are, and both are fresh for each chunk. For sums, h is an inner product
 * with c's limbs modulo 2^61 - 1, so it needs their whole sums, carries included. For XOR it is
 * GHASH.
 *
 * A chunk is a run of up to EM_HEAR_CHUNK_BYTES masked bytes, at an offset that is a multiple of
 * that. */
#ifndef EM_CRYPTO_HEAR_TAGS_H
#define EM_CRYPTO_HEAR_TAGS_H

#include "base/error.h"
#include "crypto/hear/masks.h"
#include "crypto/hear/tag_sum.h"

/* False if the scheme's lanes multiply. Nothing below serves those. */
bool em_hear_has_tags(const em_hear_scheme *scheme);

/* 1, 2, 4 or EM_HEAR_NO_LIMBS. */
size_t em_hear_limb_bytes(const em_hear_scheme *scheme);

/* `name` comes out alike for all participants, and looks random to anyone else. */
void em_hear_tag(const em_hear_run *chunk, const void *masked, uint8_t name[EM_HEAR_NAME_BYTES],
                 uint8_t tag[EM_HEAR_TAG_BYTES]);

/* True if `total`, with a carry for each limb, is the sum of all participants' masked chunks. It is
 * then left as em_hear_unmask takes it. After a false answer, the group's key must not be used. */
EM_MUST_CHECK bool em_hear_verify(const em_hear_run *chunk, void *total, const uint16_t *carries,
                                  const uint8_t tag[EM_HEAR_TAG_BYTES]);

#endif
