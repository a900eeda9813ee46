#include "private/shares/kernels.h"

#include "base/vectorise.h"

/* Sets out[i] to one expression or the other, with the choice made outside the loop. */
#define FILL(ring, of_integers, of_bits)                                                           \
    if ((ring) == EM_RING_INTEGERS) {                                                              \
        EM_INDEPENDENT for (size_t i = 0; i < count; i++) out[i] = (of_integers);                  \
    } else {                                                                                       \
        EM_INDEPENDENT for (size_t i = 0; i < count; i++) out[i] = (of_bits);                      \
    }

EM_VECTORISED void em_words_add(em_ring ring, uint64_t *out, const uint64_t *a, const uint64_t *b,
                                size_t count){FILL(ring, a[i] + b[i], a[i] ^ b[i])}

EM_VECTORISED
    void em_words_subtract(em_ring ring, uint64_t *out, const uint64_t *a, const uint64_t *b,
                           size_t count){FILL(ring, a[i] - b[i], a[i] ^ b[i])}

EM_VECTORISED
    void em_words_multiply(em_ring ring, uint64_t *out, const uint64_t *a, const uint64_t *b,
                           uint64_t factor,
                           size_t count){FILL(ring, a[i] * b[i] * factor, a[i] & b[i] & factor)}

EM_VECTORISED
    void em_product_terms(em_ring ring, uint64_t *out, em_pair a, em_pair b, size_t count){
        FILL(ring, em_product_term(a.first[i], a.second[i], b.first[i], b.second[i]),
             em_and_term(a.first[i], a.second[i], b.first[i], b.second[i]))}

EM_VECTORISED void em_words_mix(uint64_t *out, const uint64_t *a, uint64_t a_factor,
                                const uint64_t *b, uint64_t b_factor, size_t count)
{
    EM_INDEPENDENT
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] * a_factor + b[i] * b_factor;
}

EM_VECTORISED void em_words_invert(uint64_t *out, const uint64_t *a, size_t count)
{
    EM_INDEPENDENT
    for (size_t i = 0; i < count; i++)
        out[i] = ~a[i];
}

EM_VECTORISED uint64_t em_words_sum(const uint64_t *a, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i];
    return sum;
}

EM_VECTORISED uint64_t em_dot_term(em_pair a, em_pair b, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += em_product_term(a.first[i], a.second[i], b.first[i], b.second[i]);
    return sum;
}
