/* What follows from LANES and TARGET, for each kind of vector. */
#ifndef EM_PRIVATE_BFV_RING_LANES_H
#define EM_PRIVATE_BFV_RING_LANES_H

#include <stdbool.h>

#include "base/vectorise.h"
#include "private/bfv/ring/kernels.h"

#define KERNEL static TARGET
#define INLINE static inline __attribute__((always_inline)) TARGET

/* A loop of a fixed length, whose arrays then live in registers. */
#define EM_UNROLLED(i, count) _Pragma("GCC unroll 8") for (int(i) = 0; (i) < (count); (i)++)

#if LANES > 1
typedef uint64_t words __attribute__((vector_size(8 * LANES)));
typedef double reals __attribute__((vector_size(8 * LANES)));
#else
typedef uint64_t words;
#endif
typedef words unaligned_words EM_UNALIGNED;

INLINE words load(const uint64_t *from)
{
    return *(const unaligned_words *)from;
}

INLINE void store(uint64_t *to, words x)
{
    *(unaligned_words *)to = x;
}

INLINE words every(uint64_t x)
{
    return (words){0} + x;
}

/* An em_factor in each lane. */
typedef struct {
    words value, ratio;
} factors;

INLINE factors every_factor(em_factor factor)
{
    return (factors){every(factor.value), every(factor.ratio)};
}

#endif
