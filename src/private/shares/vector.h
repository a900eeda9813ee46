/* A shared vector, as one rank holds it. The lanes take consecutive runs of whole blocks, so
 * equally long vectors of any kind are divided alike. */
#ifndef EM_PRIVATE_SHARES_VECTOR_H
#define EM_PRIVATE_SHARES_VECTOR_H

#include "base/bytes.h"
#include "private/shares/planes.h"
#include "private/shares/trio.h"

/* Sizes in bits then fit 64 bits with room to spare. */
#define EM_SHARE_MAX_BITS ((uint64_t)1 << 56)

/* Whether integers could become fixed point. Only of a constant does every rank of every party know
 * that, and not of what is computed from it. The worst of its parts holds for a whole. */
typedef enum { EM_FIT_ALL = -1, EM_FIT_UNKNOWN, EM_FIT_NOT_ALL } em_fit;

typedef struct {
    em_ring ring;
    unsigned width;    /* 64 for numbers */
    unsigned fraction; /* the bits after the point; 0 for integers and bits */
    size_t count;
    bool is_public; /* all three components are the same, so every party knows the values */
    em_fit fit;
} em_shape;

typedef struct {
    size_t first, count;
} em_range;

/* The part of `range` that lies within `other`. */
static inline em_range em_range_overlap(em_range range, em_range other)
{
    size_t first = range.first > other.first ? range.first : other.first;
    size_t end = em_min_size(range.first + range.count, other.first + other.count);
    return (em_range){first, end > first ? end - first : 0};
}

/* Numbers take a word each. Bits lie block by block, with a word for each plane. */
typedef struct EMPICH_Share_s {
    em_trio *trio;
    em_shape shape;
    uint64_t number; /* the same on every party */
    em_range held;   /* this lane's elements */
    em_pair words;   /* NULL outside the trio */
} em_share;

static inline size_t em_shape_words(const em_shape *shape, size_t elements)
{
    return shape->ring == EM_RING_INTEGERS ? elements : em_blocks_of(elements) * shape->width;
}

static inline unsigned em_common_fraction(const em_share *a, const em_share *b)
{
    return a->shape.fraction > b->shape.fraction ? a->shape.fraction : b->shape.fraction;
}

/* What brings a number to `fraction` bits after the point, which must be no fewer than it has. */
static inline uint64_t em_share_scale(const em_share *vector, unsigned fraction)
{
    return (uint64_t)1 << (fraction - vector->shape.fraction);
}

/* The words of each component in this lane. */
static inline size_t em_share_words(const em_share *vector)
{
    return em_shape_words(&vector->shape, vector->held.count);
}

em_range em_lane_range(const em_trio *trio, size_t count, int lane);

/* Returns NULL if there is no memory. The words are not set. */
em_share *em_share_create(em_trio *trio, em_shape shape);

/* NULL is allowed. */
void em_share_free(em_share *vector);

#endif
