#include "private/shares/zero_shares.h"

#include "base/bytes.h"
#include "base/vectorise.h"
#include "private/shares/link.h"

/* Both masks then stay in the first-level cache. */
enum { MASK_WORDS = 1024 };

EM_VECTORISED static void mask(em_ring ring, uint64_t *restrict terms,
                               const uint64_t *restrict plus, const uint64_t *restrict minus,
                               size_t count)
{
    if (ring == EM_RING_INTEGERS) {
        for (size_t i = 0; i < count; i++)
            terms[i] += plus[i] - minus[i];
    } else {
        for (size_t i = 0; i < count; i++)
            terms[i] ^= plus[i] ^ minus[i];
    }
}

void em_add_zero_shares(em_trio *trio, em_ring ring, uint64_t *terms, size_t count)
{
    _Alignas(64) uint64_t plus[MASK_WORDS], minus[MASK_WORDS];
    for (size_t done = 0; done < count; done += MASK_WORDS) {
        size_t part = em_min_size(count - done, MASK_WORDS);
        em_trio_draw(trio, EM_FIRST, plus, part);
        em_trio_draw(trio, EM_SECOND, minus, part);
        mask(ring, terms + done, plus, minus, part);
    }
}
