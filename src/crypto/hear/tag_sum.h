/* What a party without keys needs to know of a tag: its size, and how two of them add. */
#ifndef EM_CRYPTO_HEAR_TAG_SUM_H
#define EM_CRYPTO_HEAR_TAG_SUM_H

#include "base/bytes.h"

#define EM_HEAR_CHUNK_BYTES ((size_t)32 << 10) /* the most masked data under one tag */
#define EM_HEAR_NAME_BYTES 16
#define EM_HEAR_TAG_BYTES 16

/* Masked data is added up in limbs of 1, 2 or 4 bytes. This stands for XOR in place of a size. */
#define EM_HEAR_NO_LIMBS 0

/* The tag of a sum is a little-endian number below this, and then zeros. */
#define EM_HEAR_PRIME ((UINT64_C(1) << 61) - 1)

static inline void em_hear_add_tag(uint8_t sum[EM_HEAR_TAG_BYTES],
                                   const uint8_t tag[EM_HEAR_TAG_BYTES], size_t limb_bytes)
{
    if (limb_bytes != EM_HEAR_NO_LIMBS) {
        em_store_le(sum, (em_load_le(sum, 8) + em_load_le(tag, 8)) % EM_HEAR_PRIME, 8);
        return;
    }
    for (size_t i = 0; i < EM_HEAR_TAG_BYTES; i++)
        sum[i] ^= tag[i];
}

#endif
