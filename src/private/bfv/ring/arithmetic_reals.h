/* Arithmetic in doubles, for a modulus q from 16 to 2^50. arithmetic_words.h says what the
 * functions do. Values are whole numbers, and a fused multiply-add recovers what a product rounds
 * away, so all is exact. None is subnormal, so times do not depend on them.
 *
 * A value of size s is within 5/8 s q of 0. `times` takes any within 2^52. */
#ifndef EM_PRIVATE_BFV_RING_ARITHMETIC_REALS_H
#define EM_PRIVATE_BFV_RING_ARITHMETIC_REALS_H

#include <string.h>

#include "private/bfv/ring/modular.h"

#ifdef __FAST_MATH__
#error "BFV needs exact floating-point arithmetic: build without -ffast-math"
#endif

#define CARRY_BITS (EM_NARROW_SUM_BITS - 52)
#define SUMS_AT_ONCE 4
#define ROUNDER 0x1.8p52 /* a sum with this keeps no fraction */
#define ANCHOR 0x1p102   /* a sum with this keeps no bits below the carry */

typedef struct {
    reals q, reciprocal;
    factors carry;
} field;

static em_factor make_factor(uint64_t value, uint64_t modulus)
{
    double centred = em_mod_centre(value, modulus), pair[2] = {centred, centred / modulus};
    em_factor factor;
    memcpy(&factor, pair, sizeof factor);
    return factor;
}

INLINE field field_of(const em_residues *residues)
{
    return (field){to_reals(every(residues->modulus)), (reals)every(residues->one.ratio),
                   every_factor(residues->carry)};
}

INLINE words enter(words x)
{
    return (words)to_reals(x);
}

INLINE words plus(words a, words b)
{
    return (words)((reals)a + (reals)b);
}

INLINE words minus(const field *f, words a, words b, int size_of_b)
{
    (void)f, (void)size_of_b;
    return (words)((reals)a - (reals)b);
}

INLINE reals rounded_product(reals a, reals b)
{
    return PRODUCT_PLUS(a, b, (reals){0} + ROUNDER) - ROUNDER;
}

INLINE words times(const field *f, words x, factors w)
{
    reals high = (reals)x * (reals)w.value, low = PRODUCT_MINUS((reals)x, (reals)w.value, high);
    return (words)(MINUS_PRODUCT(rounded_product((reals)x, (reals)w.ratio), f->q, high) + low);
}

INLINE words tighten(const field *f, words x, int size)
{
    if (size == 1)
        return x;
    return (words)MINUS_PRODUCT(rounded_product((reals)x, f->reciprocal), f->q, (reals)x);
}

INLINE words leave(const field *f, words x, int size)
{
    reals rounder = (reals){0} + ROUNDER, q = f->q + rounder;
    return below((words)((reals)tighten(f, x, size) + q) - (words)rounder,
                 (words)q - (words)rounder);
}

/* `high` takes the upper bits of each product, and `low` the rest. */
typedef struct {
    reals high, low;
} sums;

INLINE sums empty_sum(void)
{
    return (sums){.high = (reals){0} + ANCHOR};
}

INLINE void accumulate(sums *sum, words a, words b)
{
    reals high = PRODUCT_PLUS(to_reals(a), to_reals(b), sum->high);
    sum->low += PRODUCT_PLUS(to_reals(a), to_reals(b), sum->high - high);
    sum->high = high;
}

INLINE words finish(const field *f, sums sum, words more)
{
    /* The fraction's bits in `high` count the carries. */
    words carries = (words)sum.high & ((1ULL << 52) - 1);
    words low = tighten(f, (words)sum.low, 4);
    return plus(times(f, enter(carries), f->carry), plus(low, enter(more)));
}

#endif
