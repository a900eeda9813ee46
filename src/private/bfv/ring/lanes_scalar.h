/* One word at a time, on any processor. The other kinds of vector have these functions too. */
#ifndef EM_PRIVATE_BFV_RING_LANES_SCALAR_H
#define EM_PRIVATE_BFV_RING_LANES_SCALAR_H

#define LANES 1
#define TARGET
#define PAIRS_AT_ONCE 1 /* how many pairs of vectors the registers can transform together */

#include "private/bfv/ring/lanes.h"
#include "private/bfv/ring/modular.h"

/* Subtracts `limit`, at most 2^63, from an x below twice that, if x is no less. */
INLINE words below(words x, words limit)
{
    return em_mod_lift(x - limit, limit);
}

/* The product of the lower 32 bits of each. */
INLINE words half_product(words a, words b)
{
    return (uint64_t)(uint32_t)a * (uint32_t)b;
}

/* a b + c d, modulo 2^64. */
INLINE words low_products(words a, words b, words c, words d)
{
    return a * b + c * d;
}

/* `count` words, again and again. */
INLINE words repeat(const uint64_t *from, int count)
{
    (void)count;
    return *from;
}

INLINE words reverse(words x)
{
    return x;
}

/* Riffles the lanes: a0 b0 a1 b1, and so on. */
INLINE void zip(words pair[2])
{
    (void)pair;
}

INLINE void unzip(words pair[2])
{
    (void)pair;
}

#endif
