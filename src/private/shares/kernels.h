/* The loops over words. `out` may be one of the inputs. */
#ifndef EM_PRIVATE_SHARES_KERNELS_H
#define EM_PRIVATE_SHARES_KERNELS_H

#include <stddef.h>
#include <stdint.h>

typedef enum { EM_RING_INTEGERS, EM_RING_BITS } em_ring;

/* The two components of a run of secrets that one party holds. */
typedef struct {
    uint64_t *first, *second;
} em_pair;

enum { EM_FIRST, EM_SECOND };

static inline uint64_t *em_component(em_pair pair, int component)
{
    return component == EM_FIRST ? pair.first : pair.second;
}

static inline em_pair em_pair_at(em_pair pair, size_t word)
{
    return (em_pair){pair.first + word, pair.second + word};
}

/* This party's term of a product. The three terms add up to it. */
static inline uint64_t em_product_term(uint64_t a0, uint64_t a1, uint64_t b0, uint64_t b1)
{
    return a0 * (b0 + b1) + a1 * b0;
}

static inline uint64_t em_and_term(uint64_t a0, uint64_t a1, uint64_t b0, uint64_t b1)
{
    return (a0 & (b0 ^ b1)) ^ (a1 & b0);
}

void em_words_add(em_ring ring, uint64_t *out, const uint64_t *a, const uint64_t *b, size_t count);
void em_words_subtract(em_ring ring, uint64_t *out, const uint64_t *a, const uint64_t *b,
                       size_t count);

/* out = a * b * factor */
void em_words_multiply(em_ring ring, uint64_t *out, const uint64_t *a, const uint64_t *b,
                       uint64_t factor, size_t count);

/* out = a * a_factor + b * b_factor, as integers. */
void em_words_mix(uint64_t *out, const uint64_t *a, uint64_t a_factor, const uint64_t *b,
                  uint64_t b_factor, size_t count);

void em_words_invert(uint64_t *out, const uint64_t *a, size_t count);
uint64_t em_words_sum(const uint64_t *a, size_t count);

void em_product_terms(em_ring ring, uint64_t *out, em_pair a, em_pair b, size_t count);

/* The sum of the terms of integer products. */
uint64_t em_dot_term(em_pair a, em_pair b, size_t count);

#endif
