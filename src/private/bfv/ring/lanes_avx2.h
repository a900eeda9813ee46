/* Four words at a time. lanes_scalar.h says what the functions do. */
#ifndef EM_PRIVATE_BFV_RING_LANES_AVX2_H
#define EM_PRIVATE_BFV_RING_LANES_AVX2_H

#include <immintrin.h>

#define LANES 4
#define TARGET __attribute__((target("avx2,fma")))
#define PAIRS_AT_ONCE 4

#include "private/bfv/ring/lanes.h"

INLINE words below(words x, words limit)
{
    reals less = (reals)(x - limit);
    return (words)_mm256_blendv_pd(less, (reals)x, less);
}

INLINE words half_product(words a, words b)
{
    return (words)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

/* Each half of a word of `a` times the other half in `b`, modulo 2^32. */
INLINE __m256i crosswise(words a, words b)
{
    return _mm256_mullo_epi32((__m256i)a, _mm256_shuffle_epi32((__m256i)b, 0xb1));
}

INLINE words low_products(words a, words b, words c, words d)
{
    words middles = (words)_mm256_add_epi32(crosswise(a, b), crosswise(c, d));
    return half_product(a, b) + half_product(c, d) + (middles << 32) +
           (middles & 0xffffffff00000000);
}

INLINE words repeat(const uint64_t *from, int count)
{
    if (count == 2)
        return (words)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from));
    return count == 1 ? every(*from) : load(from);
}

INLINE words reverse(words x)
{
    return (words)_mm256_permute4x64_epi64((__m256i)x, 0x1b);
}

INLINE void zip(words pair[2])
{
    __m256i even = _mm256_unpacklo_epi64((__m256i)pair[0], (__m256i)pair[1]);
    __m256i odd = _mm256_unpackhi_epi64((__m256i)pair[0], (__m256i)pair[1]);
    pair[0] = (words)_mm256_permute2x128_si256(even, odd, 0x20);
    pair[1] = (words)_mm256_permute2x128_si256(even, odd, 0x31);
}

INLINE void unzip(words pair[2])
{
    __m256i low = _mm256_permute2x128_si256((__m256i)pair[0], (__m256i)pair[1], 0x20);
    __m256i high = _mm256_permute2x128_si256((__m256i)pair[0], (__m256i)pair[1], 0x31);
    pair[0] = (words)_mm256_unpacklo_epi64(low, high);
    pair[1] = (words)_mm256_unpackhi_epi64(low, high);
}

/* a b + c, a b - c and c - a b, each rounded once. */
#define PRODUCT_PLUS _mm256_fmadd_pd
#define PRODUCT_MINUS _mm256_fmsub_pd
#define MINUS_PRODUCT _mm256_fnmadd_pd

/* For x below 2^52. */
INLINE reals to_reals(words x)
{
    return (reals)(x | 0x4330000000000000) - 0x1p52;
}

#endif
