#include "crypto/hear/masks.h"

#include "base/bytes.h"
#include "crypto/hear/encoding.h"
#include "crypto/hear/streams.h"
#include "crypto/residue.h"

/* Two masks, the data and the result all fit in the first-level cache. */
enum { TILE_BYTES = 4096 };

enum direction { MASK, UNMASK };

static void run_tiles(const em_hear_run *run, enum direction direction, const uint8_t *in,
                      uint8_t *out)
{
    _Static_assert(TILE_BYTES <= sizeof em_keystream_zeros, "S(n) must cover a tile");
    const em_hear_scheme *scheme = run->scheme;
    const em_hear_encoding *encoding = scheme->encoding;
    size_t lane_size = em_hear_lane_size(scheme->lane), per_tile = TILE_BYTES / lane_size;
    size_t lanes = run->count * scheme->lanes;
    const em_hear_masks *masks = &run->masks;
    uint32_t own = masks->participant, next = own + 1;
    _Alignas(64) uint8_t apply[TILE_BYTES], cancel[TILE_BYTES];
    em_keystream streams;
    em_hear_derive_streams(&streams, masks);

    for (size_t done = 0; done < lanes; done += per_tile) {
        em_hear_tile tile = {
            .scheme = scheme,
            .count = lanes - done < per_tile ? lanes - done : per_tile,
            .in = in + done * (direction == MASK ? encoding->value_size : lane_size),
            .out = out + done * (direction == MASK ? lane_size : encoding->value_size),
        };
        if (scheme->scale_size)
            tile.scales = (const uint8_t *)run->scales + done * scheme->scale_size;
        size_t offset = done * lane_size, size = tile.count * lane_size;
        if (direction == MASK) {
            tile.apply = em_hear_read_stream(&streams, masks, own, offset, size, apply);
            tile.cancel = next == scheme->participants
                              ? em_keystream_zeros
                              : em_hear_read_stream(&streams, masks, next, offset, size, cancel);
            encoding->mask(&tile);
        } else {
            tile.cancel = em_hear_read_stream(&streams, masks, 0, offset, size, cancel);
            encoding->unmask(&tile);
        }
    }
    em_wipe(&streams, sizeof streams);
    size_t mask_bytes = em_min_size(lanes * lane_size, TILE_BYTES);
    em_wipe(apply, direction == MASK ? mask_bytes : 0);
    em_wipe(cancel, mask_bytes);
    em_wipe_after_cipher();
}

void em_hear_mask(const em_hear_run *run, const void *values, void *masked)
{
    run_tiles(run, MASK, values, masked);
}

void em_hear_unmask(const em_hear_run *run, const void *total, void *values)
{
    run_tiles(run, UNMASK, total, values);
}
