/* Arithmetic in 64-bit integers, for a modulus q below 2^60. Products use Shoup's method.
 *
 * Every arithmetic has these functions, and reduces lazily. A product has *size* 1, sizes add up in
 * sums and differences, and a size may reach 4. Here a value of size s is below s units. */
#ifndef EM_PRIVATE_BFV_RING_ARITHMETIC_WORDS_H
#define EM_PRIVATE_BFV_RING_ARITHMETIC_WORDS_H

#include "private/bfv/ring/modular.h"

#define CARRY_BITS 60

#if LANES == 1
#define UNIT 2 /* times q */
#define SUMS_AT_ONCE 2

INLINE words high_product(words a, words b)
{
    return (em_two_words)a * b >> 64;
}

/* A sum of up to EM_TERMS_AT_ONCE products. */
typedef struct {
    em_two_words total;
} sums;

INLINE void accumulate(sums *sum, words a, words b)
{
    sum->total += (em_two_words)a * b;
}

INLINE void cut_at_carry(sums sum, words *high, words *low)
{
    *high = sum.total >> CARRY_BITS;
    *low = sum.total & ((1ULL << CARRY_BITS) - 1);
}
#else
#define UNIT 4
#define SUMS_AT_ONCE (LANES / 2)
#define LOW_30_BITS 0x3fffffff

/* It may be 2 too small, which doubles the unit and saves a quarter of the work. */
INLINE words high_product(words a, words b)
{
    return half_product(a >> 32, b >> 32) + (half_product(a >> 32, b) >> 32) +
           (half_product(a, b >> 32) >> 32);
}

/* Products of 30-bit halves, which leave room to add up with no carry. */
typedef struct {
    words low, middle[2], high;
} sums;

INLINE void accumulate(sums *sum, words a, words b)
{
    sum->low += half_product(a & LOW_30_BITS, b & LOW_30_BITS);
    sum->middle[0] += half_product(a & LOW_30_BITS, b >> 30);
    sum->middle[1] += half_product(a >> 30, b & LOW_30_BITS);
    sum->high += half_product(a >> 30, b >> 30);
}

INLINE void cut_at_carry(sums sum, words *high, words *low)
{
    words middle = sum.middle[0] + (sum.middle[1] & LOW_30_BITS) + (sum.low >> 30);
    *high = sum.high + (middle >> 30) + (sum.middle[1] >> 30);
    *low = (middle & LOW_30_BITS) << 30 | (sum.low & LOW_30_BITS);
}
#endif

typedef struct {
    words q, unit;
    factors one, carry;
} field;

static em_factor make_factor(uint64_t value, uint64_t modulus)
{
    return (em_factor){value, ((em_two_words)value << 64) / modulus};
}

INLINE field field_of(const em_residues *residues)
{
    return (field){every(residues->modulus), every(UNIT * residues->modulus),
                   every_factor(residues->one), every_factor(residues->carry)};
}

/* From a word to this arithmetic's form. */
INLINE words enter(words x)
{
    return x;
}

INLINE words plus(words a, words b)
{
    return a + b;
}

INLINE words minus(const field *f, words a, words b, int size_of_b)
{
    return a + (size_of_b == 1 ? f->unit : f->unit + f->unit) - b;
}

INLINE words times(const field *f, words x, factors w)
{
    return low_products(x, w.value, high_product(x, w.ratio), -f->q);
}

/* To size 1. */
INLINE words tighten(const field *f, words x, int size)
{
    x = size > 2 ? below(x, f->unit + f->unit) : x;
    return size > 1 ? below(x, f->unit) : x;
}

/* Back to a word below q. */
INLINE words leave(const field *f, words x, int size)
{
    x = tighten(f, x, size);
    return below(UNIT == 4 ? below(x, f->q + f->q) : x, f->q);
}

INLINE sums empty_sum(void)
{
    return (sums){0};
}

/* The sum and a word below 2^60, at size 2. */
INLINE words finish(const field *f, sums sum, words more)
{
    words high, low;
    cut_at_carry(sum, &high, &low);
    return times(f, high, f->carry) + times(f, low + more, f->one);
}

#endif
