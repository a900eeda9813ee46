/* Private to this folder: the keystreams of one operation. */
#ifndef EM_CRYPTO_HEAR_STREAMS_H
#define EM_CRYPTO_HEAR_STREAMS_H

#include <stdlib.h>

#include "crypto/hear/types.h"

/* Participant i's mask has index i. These lie beyond, and its pad for a tag is EM_HEAR_PADS + i. */
enum { EM_HEAR_NAMES = 1 << 16, EM_HEAR_WEIGHTS = 2 << 16, EM_HEAR_PADS = 3 << 16 };

_Static_assert(EM_HEAR_MAX_PARTICIPANTS < EM_HEAR_NAMES, "masks would be used as names");

/* A piece's share of a stream starts at a multiple of 2^24 blocks. */
enum { EM_HEAR_PIECE_BITS = 24 };

/* The key is two blocks of the group's keystream, much as AES-GCM-SIV derives its own. HKDF would
 * cost a small allreduce more than all the rest of its masking. */
static inline void em_hear_derive_streams(em_keystream *streams, const em_hear_masks *masks)
{
    uint8_t key[EM_KEY_BYTES];
    uint64_t block = masks->start * (sizeof key / EM_KEYSTREAM_BLOCK_BYTES);
    em_keystream_read(masks->group, masks->call, block, key, sizeof key);
    em_keystream_init(streams, key);
    em_wipe(key, sizeof key);
}

/* Fills `out` with `size` bytes of the run's stream `index` from `offset`, and returns it. */
static inline const void *em_hear_read_stream(const em_keystream *streams,
                                              const em_hear_masks *masks, uint32_t index,
                                              size_t offset, size_t size, void *out)
{
    uint64_t block = (masks->offset + offset) / EM_KEYSTREAM_BLOCK_BYTES;
    /* Going on would use the next piece's masks. */
    if (block >> EM_HEAR_PIECE_BITS)
        abort();
    em_keystream_read(streams, (uint64_t)masks->slice << 32 | index,
                      masks->piece << EM_HEAR_PIECE_BITS | block, out, size);
    return out;
}

#endif
