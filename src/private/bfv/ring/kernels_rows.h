/* The kernels that treat each column alone, and the table of all kernels. */
#ifndef EM_PRIVATE_BFV_RING_KERNELS_ROWS_H
#define EM_PRIVATE_BFV_RING_KERNELS_ROWS_H

#include "private/bfv/ring/kernels_transform.h"

#define LINE_WORDS 8

/* The processor's own prefetcher loses track of a dozen rows, and of rows read a tile at a time.
 * The address may be past the end of a row. */
INLINE void prefetch(const uint64_t *now, size_t words_ahead)
{
    __builtin_prefetch((const void *)((uintptr_t)now + words_ahead * sizeof *now));
}

KERNEL void scale(const em_residues *residues, uint64_t *out, const uint64_t *in, em_factor factor,
                  size_t columns)
{
    const field f = field_of(residues);
    factors w = every_factor(factor);
    for (size_t i = 0; i < columns; i += LANES) {
        prefetch(in + i, EM_TILE_COLUMNS);
        store(out + i, leave(&f, times(&f, enter(load(in + i)), w), 1));
    }
}

/* Loads vector `index` of those that start at `row`. */
INLINE words stream(const uint64_t *row, int index)
{
    if (index * LANES % LINE_WORDS == 0 && LANES > 1)
        prefetch(row + index * LANES, EM_TILE_COLUMNS / 2);
    return load(row + index * LANES);
}

INLINE void sum_columns(const field *f, uint64_t *out, em_terms terms, size_t columns,
                        bool weighted)
{
    for (size_t i = 0; i < columns; i += SUMS_AT_ONCE * LANES) {
        sums sum[SUMS_AT_ONCE];
        EM_UNROLLED (j, SUMS_AT_ONCE)
            sum[j] = empty_sum();
        for (size_t term = 0; term < terms.count; term++)
            EM_UNROLLED (j, SUMS_AT_ONCE)
                accumulate(&sum[j], stream(terms.rows[term] + i, j),
                           weighted ? every(terms.weights[term])
                                    : stream(terms.others[term] + i, j));
        EM_UNROLLED (j, SUMS_AT_ONCE) {
            words more = terms.plus ? load(terms.plus + i + j * LANES) : every(0);
            prefetch(out + i + j * LANES, EM_TILE_COLUMNS);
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

KERNEL void add_low_bits(uint64_t modulus, uint64_t *row, const uint64_t *a, const uint64_t *b,
                         int bits, size_t columns)
{
    const uint64_t low = (1ULL << bits) - 1;
    for (size_t i = 0; i < columns; i += LANES) {
        words raised = below(load(row + i) + (load(a + i) & low), every(modulus));
        store(row + i, below(raised + modulus - (load(b + i) & low), every(modulus)));
    }
}

KERNEL void lift(uint64_t modulus, uint64_t *out, const uint64_t *small, size_t columns)
{
    for (size_t i = 0; i < columns; i += LANES)
        store(out + i, below(load(small + i) + modulus, every(modulus)));
}

/* In fixed point, not in doubles, so that every back end rounds alike. */
KERNEL uint64_t round_sums(uint64_t *out, const em_fractions *fractions, size_t count,
                           size_t columns, uint64_t *quiet)
{
    const uint64_t one = 1ULL << EM_FRACTION_BITS;
    words distances = every(0), quiet_ones = every(0);
    for (size_t i = 0; i < columns; i += 4 * LANES) {
        words total[4] = {0};
        for (const em_fractions *term = fractions; term < fractions + count; term++)
            EM_UNROLLED (j, 4) {
                words top = load(term->row + i + j * LANES) << every(64 - term->bits) >> 32;
                total[j] += half_product(top, every(term->reciprocal)) >> (63 - EM_FRACTION_BITS);
            }
        EM_UNROLLED (j, 4) {
            words up = total[j] >> (EM_FRACTION_BITS - 1) & 1;
            store(out + i + j * LANES, (total[j] >> EM_FRACTION_BITS) + up);
            words distance = (total[j] ^ -up) & (one - 1);
            distances |= distance;
            quiet_ones += (distance - (one >> EM_QUIET_BITS)) >> 63;
        }
    }
    uint64_t lanes[LANES], counts[LANES], all = 0;
    store(lanes, distances);
    store(counts, quiet_ones);
    for (int i = 0; i < LANES; i++) {
        all |= lanes[i];
        *quiet += counts[i];
    }
    return all;
}

KERNEL void sample(uint64_t *row, const uint64_t *tails, size_t count, size_t columns)
{
    for (size_t i = 0; i < columns; i += 4 * LANES) {
        words magnitude[4] = {0};
        for (size_t tail = 0; tail < count; tail++)
            EM_UNROLLED (j, 4)
                magnitude[j] += ((load(row + i + j * LANES) >> 1) - tails[tail]) >> 63;
        EM_UNROLLED (j, 4) {
            words negative = load(row + i + j * LANES) & 1;
            store(row + i + j * LANES, (magnitude[j] ^ -negative) + negative);
        }
    }
}

KERNEL void pack(uint64_t *packed, const uint64_t *row, int bits, size_t columns)
{
    for (size_t i = 0, at = 0; i < columns; i += EM_COLUMN_STEP, at += bits) {
        uint64_t *out = packed + at / 64 * EM_COLUMN_STEP, used = at % 64;
        EM_UNROLLED (j, EM_COLUMN_STEP / LANES) {
            words x = load(row + i + j * LANES);
            store(out + j * LANES, used ? load(out + j * LANES) | x << used : x);
            if (used + bits > 64)
                store(out + EM_COLUMN_STEP + j * LANES, x >> (64 - used));
        }
    }
}

KERNEL void unpack(uint64_t *row, const uint64_t *packed, int bits, size_t columns)
{
    for (size_t i = 0, at = 0; i < columns; i += EM_COLUMN_STEP, at += bits) {
        const uint64_t *in = packed + at / 64 * EM_COLUMN_STEP, used = at % 64;
        EM_UNROLLED (j, EM_COLUMN_STEP / LANES) {
            words x = load(in + j * LANES) >> used;
            if (used + bits > 64)
                x |= load(in + EM_COLUMN_STEP + j * LANES) << (64 - used);
            store(row + i + j * LANES, x & (((uint64_t)1 << bits) - 1));
        }
    }
}

#define ALL_KERNELS                                                                                \
    {                                                                                              \
        CARRY_BITS, make_factor, forward, inverse, scale, sum, add, subtract, add_low_bits, lift,  \
            round_sums, sample, pack, unpack                                                       \
    }

#endif
