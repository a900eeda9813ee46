/* The kernels that treat each column alone, and the table of all kernels. */
#ifndef EM_PRIVATE_BFV_RING_KERNELS_ROWS_H
#define EM_PRIVATE_BFV_RING_KERNELS_ROWS_H

#include "private/bfv/ring/kernels_transform.h"

KERNEL void scale(const em_residues *residues, uint64_t *out, const uint64_t *in, em_factor factor,
                  size_t columns)
{
    const field f = field_of(residues);
    factors w = every_factor(factor);
    for (size_t i = 0; i < columns; i += LANES)
        store(out + i, leave(&f, times(&f, enter(load(in + i)), w), 1));
}

INLINE void sum_columns(const field *f, uint64_t *out, em_terms terms, size_t columns,
                        bool weighted)
{
    for (size_t i = 0; i < columns; i += SUMS_AT_ONCE * LANES) {
        sums sum[SUMS_AT_ONCE];
        UNROLLED for (int j = 0; j < SUMS_AT_ONCE; j++) sum[j] = empty_sum();
        for (size_t term = 0; term < terms.count; term++)
            UNROLLED for (int j = 0; j < SUMS_AT_ONCE; j++) accumulate(
                &sum[j], load(terms.rows[term] + i + j * LANES),
                weighted ? every(terms.weights[term]) : load(terms.others[term] + i + j * LANES));
        UNROLLED for (int j = 0; j < SUMS_AT_ONCE; j++)
        {
            words more = terms.plus ? load(terms.plus + i + j * LANES) : every(0);
            store(out + i + j * LANES, leave(f, finish(f, sum[j], more), 2));
        }
    }
}

KERNEL void sum(const em_residues *residues, uint64_t *out, const em_terms *terms, size_t columns)
{
    const field f = field_of(residues);
    if (terms->others)
        sum_columns(&f, out, *terms, columns, false);
    else
        sum_columns(&f, out, *terms, columns, true);
}

KERNEL void add(uint64_t modulus, uint64_t *out, const uint64_t *a, const uint64_t *b,
                size_t columns)
{
    for (size_t i = 0; i < columns; i += LANES)
        store(out + i, below(load(a + i) + load(b + i), every(modulus)));
}

KERNEL void subtract(uint64_t modulus, uint64_t *out, const uint64_t *a, const uint64_t *b,
                     size_t columns)
{
    for (size_t i = 0; i < columns; i += LANES)
        store(out + i, below(load(a + i) + modulus - load(b + i), every(modulus)));
}

KERNEL void lift(uint64_t modulus, uint64_t *out, const uint64_t *small, size_t columns)
{
    for (size_t i = 0; i < columns; i += LANES)
        store(out + i, below(load(small + i) + modulus, every(modulus)));
}

/* In fixed point, not in doubles, so that every back end rounds alike. */
KERNEL uint64_t round_sums(uint64_t *out, const em_fractions *fractions, size_t count,
                           size_t columns)
{
    const uint64_t one = 1ULL << EM_FRACTION_BITS;
    words distances = every(0);
    for (size_t i = 0; i < columns; i += 4 * LANES) {
        words total[4] = {0};
        for (const em_fractions *term = fractions; term < fractions + count; term++)
            UNROLLED for (int j = 0; j < 4; j++)
            {
                words top = load(term->row + i + j * LANES) << every(64 - term->bits) >> 32;
                total[j] += half_product(top, every(term->reciprocal)) >> (63 - EM_FRACTION_BITS);
            }
        UNROLLED for (int j = 0; j < 4; j++)
        {
            words up = total[j] >> (EM_FRACTION_BITS - 1) & 1;
            store(out + i + j * LANES, (total[j] >> EM_FRACTION_BITS) + up);
            distances |= (total[j] ^ -up) & (one - 1);
        }
    }
    uint64_t lanes[LANES], all = 0;
    store(lanes, distances);
    for (int i = 0; i < LANES; i++)
        all |= lanes[i];
    return all;
}

KERNEL void sample(uint64_t *row, const uint64_t *tails, size_t count, size_t columns)
{
    for (size_t i = 0; i < columns; i += 4 * LANES) {
        words magnitude[4] = {0};
        for (size_t tail = 0; tail < count; tail++)
            UNROLLED for (int j = 0; j < 4; j++) magnitude[j] +=
                ((load(row + i + j * LANES) >> 1) - tails[tail]) >> 63;
        UNROLLED for (int j = 0; j < 4; j++)
        {
            words negative = load(row + i + j * LANES) & 1;
            store(row + i + j * LANES, (magnitude[j] ^ -negative) + negative);
        }
    }
}

#define ALL_KERNELS                                                                                \
    {                                                                                              \
        CARRY_BITS, make_factor, forward, inverse, scale, sum, add, subtract, lift, round_sums,    \
            sample                                                                                 \
    }

#endif
