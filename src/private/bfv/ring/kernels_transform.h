/* The negacyclic number-theoretic transform, from coefficients to values in bit-reversed order.
 *
 * Blocks form a binary tree: block i is cut into 2i and 2i + 1 by butterflies with root i. A pass
 * over memory does two levels, depth first so that most passes stay in the cache. The last levels
 * are within a pair of vectors.
 *
 * The inverse of root i is minus the root at the mirrored place of i's level. So the inverse uses
 * the same table, and there `block` is that mirrored number. */
#ifndef EM_PRIVATE_BFV_RING_KERNELS_TRANSFORM_H
#define EM_PRIVATE_BFV_RING_KERNELS_TRANSFORM_H

#define PAIR (2 * LANES)
#define CACHED_WORDS 2048

INLINE factors root(const em_roots *roots, size_t block)
{
    return every_factor((em_factor){roots->values[block], roots->ratios[block]});
}

/* The roots of the `count` blocks that `block` has been cut into, repeated across the lanes. */
INLINE factors roots_within(const em_roots *roots, size_t block, int count)
{
    return (factors){repeat(roots->values + block * count, count),
                     repeat(roots->ratios + block * count, count)};
}

/* Both results have the size of x, plus 1. */
INLINE void butterfly(const field *f, words *x, words *y, factors w)
{
    words product = times(f, *y, w);
    *y = minus(f, *x, product, 1);
    *x = plus(*x, product);
}

/* x doubles its size, and y gets size 1. */
INLINE void unbutterfly(const field *f, words *x, words *y, factors w, int size)
{
    words difference = minus(f, *y, *x, size);
    *x = plus(*x, *y);
    *y = times(f, difference, w);
}

/* Whether a single level must come first, to leave an even number above the pairs. */
INLINE bool starts_with_halves(size_t degree)
{
    return __builtin_ctzll(degree / PAIR) % 2;
}

/* Cuts a block into 2 or 4 `parts`. Sizes are 3 before and after. */
INLINE void cut(const field *f, const em_roots *roots, uint64_t *out, const uint64_t *in,
                size_t length, size_t block, int parts, bool first)
{
    factors w = root(roots, block), left = root(roots, 2 * block),
            right = root(roots, 2 * block + 1);
    size_t stride = length / parts;
    for (size_t i = 0; i < stride; i += LANES) {
        words x[4];
        EM_UNROLLED (j, parts)
            x[j] = first ? enter(load(in + i + j * stride)) : load(in + i + j * stride);
        x[0] = tighten(f, x[0], 3);
        butterfly(f, &x[0], &x[parts / 2], w);
        if (parts == 4) {
            butterfly(f, &x[1], &x[3], w);
            butterfly(f, &x[0], &x[1], left);
            butterfly(f, &x[2], &x[3], right);
        }
        EM_UNROLLED (j, parts)
            store(out + i + j * stride, x[j]);
    }
}

INLINE void cut_pairs(const field *f, const em_roots *roots, uint64_t *row, size_t block)
{
    words x[PAIRS_AT_ONCE][2];
    int size = 3;
    EM_UNROLLED (p, PAIRS_AT_ONCE) {
        x[p][0] = load(row + p * PAIR);
        x[p][1] = load(row + p * PAIR + LANES);
    }
    EM_UNROLLED (level, __builtin_ctz(PAIR)) {
        EM_UNROLLED (p, PAIRS_AT_ONCE) {
            x[p][0] = size == 4 ? tighten(f, x[p][0], size) : x[p][0];
            butterfly(f, &x[p][0], &x[p][1], roots_within(roots, block + p, 1 << level));
            zip(x[p]);
        }
        size = size == 4 ? 2 : size + 1;
    }
    EM_UNROLLED (p, PAIRS_AT_ONCE) {
        store(row + p * PAIR, leave(f, x[p][0], size));
        store(row + p * PAIR + LANES, leave(f, x[p][1], size));
    }
}

KERNEL void forward_block(const em_residues *residues, const em_roots *table, uint64_t *row,
                          size_t length, size_t block)
{
    const field f = field_of(residues);
    const em_roots roots = *table; /* a copy, which no store can change */
    if (length > CACHED_WORDS) {
        cut(&f, &roots, row, row, length, block, 4, false);
        for (size_t i = 0; i < 4; i++)
            forward_block(residues, table, row + i * length / 4, length / 4, 4 * block + i);
        return;
    }
    size_t blocks = 1;
    for (; length > PAIR; length /= 4, blocks *= 4)
        for (size_t i = 0; i < blocks; i++)
            cut(&f, &roots, row + i * length, row + i * length, length, block * blocks + i, 4,
                false);
    for (size_t i = 0; i < blocks; i += PAIRS_AT_ONCE)
        cut_pairs(&f, &roots, row + i * PAIR, block * blocks + i);
}

KERNEL void forward(const em_residues *residues, const em_roots *roots, uint64_t *out,
                    const uint64_t *in)
{
    const field f = field_of(residues);
    size_t degree = roots->degree, parts = starts_with_halves(degree) ? 2 : 4;
    if (parts == 2)
        cut(&f, roots, out, in, degree, 1, 2, true);
    else
        cut(&f, roots, out, in, degree, 1, 4, true);
    for (size_t i = 0; i < parts; i++)
        forward_block(residues, roots, out + i * degree / parts, degree / parts, parts + i);
}

/* Joins 2 or 4 `parts` into a block. Sizes are 1 before and after. The last join also divides by
 * the degree. */
INLINE void join(const field *f, const em_roots *roots, uint64_t *row, size_t length, size_t block,
                 int parts, bool last)
{
    factors w = root(roots, last ? 0 : block), left = root(roots, 2 * block + 1),
            right = root(roots, 2 * block), over_degree = every_factor(roots->over_degree);
    size_t stride = length / parts;
    for (size_t i = 0; i < stride; i += LANES) {
        words x[4];
        EM_UNROLLED (j, parts)
            x[j] = load(row + i + j * stride);
        if (parts == 4) {
            unbutterfly(f, &x[0], &x[1], left, 1);
            unbutterfly(f, &x[2], &x[3], right, 1);
            unbutterfly(f, &x[1], &x[3], w, 1);
        }
        unbutterfly(f, &x[0], &x[parts / 2], w, parts / 2);
        EM_UNROLLED (j, parts / 2)
            x[j] = last ? times(f, x[j], over_degree) : tighten(f, x[j], parts >> j);
        EM_UNROLLED (j, parts)
            store(row + i + j * stride, last ? leave(f, x[j], 1) : x[j]);
    }
}

INLINE void join_pairs(const field *f, const em_roots *roots, uint64_t *row, size_t block)
{
    words x[PAIRS_AT_ONCE][2];
    int size = 1;
    EM_UNROLLED (p, PAIRS_AT_ONCE) {
        x[p][0] = enter(load(row + p * PAIR));
        x[p][1] = enter(load(row + p * PAIR + LANES));
    }
    EM_UNROLLED (done, __builtin_ctz(PAIR)) {
        int level = __builtin_ctz(LANES) - done;
        EM_UNROLLED (p, PAIRS_AT_ONCE) {
            factors w = roots_within(roots, block - p, 1 << level);
            w = level ? (factors){reverse(w.value), reverse(w.ratio)} : w;
            unzip(x[p]);
            unbutterfly(f, &x[p][0], &x[p][1], w, size);
            x[p][0] = size == 2 || level == 0 ? tighten(f, x[p][0], 2 * size) : x[p][0];
        }
        size = size == 2 ? 1 : 2;
    }
    EM_UNROLLED (p, PAIRS_AT_ONCE) {
        store(row + p * PAIR, x[p][0]);
        store(row + p * PAIR + LANES, x[p][1]);
    }
}

KERNEL void inverse_block(const em_residues *residues, const em_roots *table, uint64_t *row,
                          size_t length, size_t block)
{
    const field f = field_of(residues);
    const em_roots roots = *table;
    if (length > CACHED_WORDS) {
        for (size_t i = 0; i < 4; i++)
            inverse_block(residues, table, row + i * length / 4, length / 4, 4 * block + 3 - i);
        join(&f, &roots, row, length, block, 4, false);
        return;
    }
    size_t blocks = length / PAIR;
    for (size_t i = 0; i < blocks; i += PAIRS_AT_ONCE)
        join_pairs(&f, &roots, row + i * PAIR, (block + 1) * blocks - 1 - i);
    for (length = 4 * PAIR, blocks /= 4; blocks; length *= 4, blocks /= 4)
        for (size_t i = 0; i < blocks; i++)
            join(&f, &roots, row + i * length, length, (block + 1) * blocks - 1 - i, 4, false);
}

KERNEL void inverse(const em_residues *residues, const em_roots *roots, uint64_t *row)
{
    const field f = field_of(residues);
    size_t degree = roots->degree, parts = starts_with_halves(degree) ? 2 : 4;
    for (size_t i = 0; i < parts; i++)
        inverse_block(residues, roots, row + i * degree / parts, degree / parts, 2 * parts - 1 - i);
    if (parts == 2)
        join(&f, roots, row, degree, 1, 2, true);
    else
        join(&f, roots, row, degree, 1, 4, true);
}

#endif
