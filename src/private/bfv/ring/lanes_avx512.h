/* Eight words at a time. lanes_scalar.h and lanes_avx2.h say what the functions do. */
#ifndef EM_PRIVATE_BFV_RING_LANES_AVX512_H
#define EM_PRIVATE_BFV_RING_LANES_AVX512_H

#include <immintrin.h>

#define LANES 8
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define PAIRS_AT_ONCE 4

#include "private/bfv/ring/lanes.h"

INLINE words below(words x, words limit)
{
    return (words)_mm512_min_epu64((__m512i)x, (__m512i)(x - limit));
}

INLINE words half_product(words a, words b)
{
    return (words)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

INLINE words low_products(words a, words b, words c, words d)
{
    return a * b + c * d;
}

INLINE words repeat(const uint64_t *from, int count)
{
    if (count == 2)
        return (words)_mm512_broadcast_i64x2(_mm_loadu_si128((const __m128i *)from));
    if (count == 4)
        return (words)_mm512_broadcast_i64x4(_mm256_loadu_si256((const __m256i *)from));
    return count == 1 ? every(*from) : load(from);
}

INLINE words reverse(words x)
{
    return (words)_mm512_permutexvar_epi64((__m512i)(words){7, 6, 5, 4, 3, 2, 1, 0}, (__m512i)x);
}

INLINE void rearrange(words pair[2], words first, words second)
{
    __m512i a = (__m512i)pair[0], b = (__m512i)pair[1];
    pair[0] = (words)_mm512_permutex2var_epi64(a, (__m512i)first, b);
    pair[1] = (words)_mm512_permutex2var_epi64(a, (__m512i)second, b);
}

INLINE void zip(words pair[2])
{
    rearrange(pair, (words){0, 8, 1, 9, 2, 10, 3, 11}, (words){4, 12, 5, 13, 6, 14, 7, 15});
}

INLINE void unzip(words pair[2])
{
    rearrange(pair, (words){0, 2, 4, 6, 8, 10, 12, 14}, (words){1, 3, 5, 7, 9, 11, 13, 15});
}

#define PRODUCT_PLUS _mm512_fmadd_pd
#define PRODUCT_MINUS _mm512_fmsub_pd
#define MINUS_PRODUCT _mm512_fnmadd_pd

INLINE reals to_reals(words x)
{
    return _mm512_cvtepi64_pd((__m512i)x);
}

#endif
