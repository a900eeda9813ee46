#include "private/allreduce/masks.h"

#include "base/bytes.h"
#include "private/federation/call.h"

/* A mask, the words and the result all fit in the first-level cache. */
#define TILE_BYTES 8192

void em_mask(const em_federation *federation, const em_encoding *encoding, em_mask_use use,
             int receiver, size_t first, size_t count, const void *words, void *masked)
{
    _Alignas(64) uint8_t mask[TILE_BYTES];
    uint64_t stream = em_call_stream(federation) + use;
    uint64_t first_block = em_call_first_block(federation);
    size_t start = first * encoding->word_size, bytes = count * encoding->word_size;
    for (size_t done = 0; done < bytes; done += TILE_BYTES) {
        size_t size = em_min_size(bytes - done, TILE_BYTES);
        const uint8_t *in = (const uint8_t *)words + done;
        uint8_t *out = (uint8_t *)masked + done;
        for (int party = 0; party < federation->parties; party++) {
            if (party == federation->party || party == receiver)
                continue;
            em_keystream_read(em_call_key(federation, party), stream,
                              first_block + (start + done) / EM_KEYSTREAM_BLOCK_BYTES, mask, size);
            (federation->party < party ? encoding->add : encoding->subtract)(in, mask, out,
                                                                             size / encoding->step);
            in = out;
        }
    }
    em_wipe(mask, em_min_size(bytes, TILE_BYTES));
}
