/* Number theory on single words. Moduli are from 2 to 2^63. Times depend on the values, so these
 * are for public numbers, except where one says otherwise. */
#ifndef EM_PRIVATE_BFV_RING_MODULAR_H
#define EM_PRIVATE_BFV_RING_MODULAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef unsigned __int128 em_two_words;

static inline int em_bit_length(uint64_t x)
{
    return x ? 64 - __builtin_clzll(x) : 0;
}

/* In constant time. `x` counts as signed, and is from -modulus to modulus - 1. */
static inline uint64_t em_mod_lift(uint64_t x, uint64_t modulus)
{
    return x + (modulus & -(x >> 63));
}

static inline uint64_t em_mod_negate(uint64_t x, uint64_t modulus)
{
    return em_mod_lift(-x, modulus);
}

static inline uint64_t em_mod_signed(int64_t x, uint64_t modulus)
{
    return em_mod_lift(x % (int64_t)modulus, modulus);
}

/* In constant time: the number nearest to 0 that has this residue. */
static inline int64_t em_mod_centre(uint64_t residue, uint64_t modulus)
{
    return modulus / 2 - em_mod_lift(modulus / 2 - residue, modulus);
}

static inline uint64_t em_mod_multiply(uint64_t a, uint64_t b, uint64_t modulus)
{
    return (em_two_words)a * b % modulus;
}

uint64_t em_mod_power(uint64_t base, uint64_t exponent, uint64_t modulus);

/* Returns 0 if there is none. */
uint64_t em_mod_inverse(uint64_t x, uint64_t modulus);

bool em_is_prime(uint64_t x);

/* The largest prime below `limit` that is 1 modulo 2 * degree, or 0. */
uint64_t em_prime_below(uint64_t limit, size_t degree);

/* The smallest root of X^degree + 1 modulo such a prime. `degree` is a power of two. */
uint64_t em_smallest_root(uint64_t prime, size_t degree);

/* Reverses the bits of an index below `degree`, which is a power of two above 1. */
size_t em_reverse_bits(size_t index, size_t degree);

/* The size of a product of at most 64 factors. */
int em_product_bits(const uint64_t *factors, size_t count);

bool em_is_among(uint64_t prime, const uint64_t *primes, size_t count);

#endif
