#include "private/shares/encoding.h"

#include <float.h>
#include <math.h>

#include "base/bytes.h"
#include "base/float_mode.h"
#include "base/vectorise.h"

enum { TILE_ELEMENTS = 512 };

typedef double real EM_UNALIGNED;
typedef uint64_t plain_word EM_UNALIGNED;

/* On the bits, where every NaN is large, and none can trap. */
EM_VECTORISED static bool are_below(const plain_word *values, size_t count, uint64_t limit)
{
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++)
        misfits |= limit - 1 - (values[i] & INT64_MAX);
    return misfits >> 63 == 0;
}

bool em_plain_fit(const em_shape *shape, const void *values)
{
    uint64_t exponent = DBL_MAX_EXP - 1 + EM_FIXED_BITS - shape->fraction;
    return !shape->fraction || are_below(values, shape->count, exponent << (DBL_MANT_DIG - 1));
}

EM_VECTORISED em_fit em_integers_fit(const void *values, size_t count, unsigned fraction)
{
    const plain_word *words = values;
    uint64_t sizes = 0;
    for (size_t i = 0; i < count; i++)
        sizes |= words[i] >> 63 ? -words[i] : words[i];
    return sizes >> (EM_FIXED_BITS - fraction) ? EM_FIT_NOT_ALL : EM_FIT_ALL;
}

EM_VECTORISED static void encode_reals(uint64_t *words, const real *values, size_t count,
                                       double scale)
{
    for (size_t i = 0; i < count; i++)
        words[i] = (uint64_t)(int64_t)rint(values[i] * scale);
}

EM_VECTORISED static void decode_reals(real *values, const uint64_t *words, size_t count,
                                       double unit)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(int64_t)words[i] * unit;
}

/* Up to 64 planes, from `plane` on, of `count` elements, from `first` on. */
typedef struct {
    em_planes planes;
    unsigned width;
    size_t count, offset;
} tile;

static tile tile_at(const em_shape *shape, const uint64_t *words, size_t elements, size_t first,
                    unsigned plane)
{
    return (tile){
        .planes = {(uint64_t *)words + em_shape_words(shape, first) + plane, 1, shape->width},
        .width = (unsigned)em_min_size(shape->width - plane, 64),
        .count = em_min_size(elements - first, TILE_ELEMENTS),
        .offset = first * em_plain_bytes(shape) + plane / 8};
}

static void encode_tile(tile t, const uint8_t *values, size_t stride)
{
    uint64_t limbs[TILE_ELEMENTS];
    EM_FOR_EACH_VALUE((t.width + 7) / 8, t.count,
                      limbs[i] = em_load_le(values + t.offset + i * stride, bytes))
    em_planes_slice(t.planes, t.width, limbs, t.count);
}

static void decode_tile(uint8_t *values, size_t stride, tile t)
{
    uint64_t limbs[TILE_ELEMENTS];
    em_planes_unslice(limbs, t.count, t.planes, t.width);
    EM_FOR_EACH_VALUE((t.width + 7) / 8, t.count,
                      em_store_le(values + t.offset + i * stride, limbs[i], bytes))
}

void em_plain_encode(uint64_t *words, const em_shape *shape, const void *values, em_range range)
{
    const uint8_t *start = (const uint8_t *)values + range.first * em_plain_bytes(shape);
    if (shape->ring == EM_RING_BITS) {
        for (size_t first = 0; first < range.count; first += TILE_ELEMENTS)
            for (unsigned plane = 0; plane < shape->width; plane += 64)
                encode_tile(tile_at(shape, words, range.count, first, plane), start,
                            em_plain_bytes(shape));
    } else if (shape->fraction) {
        em_float_mode mode = em_use_default_float_mode();
        encode_reals(words, (const real *)start, range.count, ldexp(1, (int)shape->fraction));
        em_restore_float_mode(mode);
    } else {
        memcpy(words, start, range.count * sizeof *words);
    }
}

void em_plain_decode(void *values, em_range range, const em_shape *shape, const uint64_t *words)
{
    uint8_t *start = (uint8_t *)values + range.first * em_plain_bytes(shape);
    if (shape->ring == EM_RING_BITS) {
        for (size_t first = 0; first < range.count; first += TILE_ELEMENTS)
            for (unsigned plane = 0; plane < shape->width; plane += 64)
                decode_tile(start, em_plain_bytes(shape),
                            tile_at(shape, words, range.count, first, plane));
    } else if (shape->fraction) {
        em_float_mode mode = em_use_default_float_mode();
        decode_reals((real *)start, words, range.count, ldexp(1, -(int)shape->fraction));
        em_restore_float_mode(mode);
    } else {
        memcpy(start, words, range.count * sizeof *words);
    }
}
