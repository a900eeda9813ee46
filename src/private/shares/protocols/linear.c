#include "private/shares/protocols/linear.h"

#include <string.h>

#include "private/shares/encoding.h"
#include "private/shares/link.h"

/* The inverse of 3 modulo 2^64. */
#define THIRD 0xaaaaaaaaaaaaaaabu

void em_shares_constant(em_share *result, const void *values)
{
    em_pair x = result->words;
    size_t words = em_share_words(result);
    em_plain_encode(x.first, &result->shape, values, result->held);
    if (result->shape.ring == EM_RING_INTEGERS)
        em_words_mix(x.first, x.first, THIRD, x.first, 0, words);
    memcpy(x.second, x.first, words * sizeof *x.first);
}

static void mix(em_share *result, const em_share *a, const em_share *b, uint64_t b_sign)
{
    uint64_t a_factor = em_share_scale(a, result->shape.fraction);
    uint64_t b_factor = em_share_scale(b, result->shape.fraction) * b_sign;
    size_t words = em_share_words(result);
    for (int c = EM_FIRST; c <= EM_SECOND; c++) {
        uint64_t *out = em_component(result->words, c);
        const uint64_t *x = em_component(a->words, c), *y = em_component(b->words, c);
        if (a_factor == 1 && b_factor == 1)
            em_words_add(result->shape.ring, out, x, y, words);
        else if (a_factor == 1 && b_factor == UINT64_MAX)
            em_words_subtract(result->shape.ring, out, x, y, words);
        else
            em_words_mix(out, x, a_factor, y, b_factor, words);
    }
}

void em_shares_add(em_share *result, const em_share *a, const em_share *b)
{
    mix(result, a, b, 1);
}

void em_shares_subtract(em_share *result, const em_share *a, const em_share *b)
{
    mix(result, a, b, UINT64_MAX);
}

void em_shares_copy(em_share *result, const em_share *a)
{
    mix(result, a, a, 0);
}

/* Inverting all three components inverts their XOR. */
void em_shares_not(em_share *result, const em_share *a)
{
    for (int c = EM_FIRST; c <= EM_SECOND; c++)
        em_words_invert(em_component(result->words, c), em_component(a->words, c),
                        em_share_words(result));
}

void em_shares_scale(em_share *result, const em_share *a, const em_share *b)
{
    em_ring ring = result->shape.ring;
    for (int c = EM_FIRST; c <= EM_SECOND; c++)
        em_words_multiply(ring, em_component(result->words, c), em_component(a->words, c),
                          b->words.first, ring == EM_RING_INTEGERS ? 3 : UINT64_MAX,
                          em_share_words(result));
}

void em_shares_parity(em_share *result, const em_share *a)
{
    for (int c = EM_FIRST; c <= EM_SECOND; c++)
        em_planes_slice((em_planes){em_component(result->words, c), 1, 1}, 1,
                        em_component(a->words, c), a->held.count);
}

void em_shares_sum(em_share *result, const em_share *a)
{
    uint64_t sums[2] = {em_words_sum(a->words.first, a->held.count),
                        em_words_sum(a->words.second, a->held.count)};
    em_trio_pool(result->trio, sums, 2);
    if (result->held.count) {
        *result->words.first = sums[EM_FIRST];
        *result->words.second = sums[EM_SECOND];
    }
}
