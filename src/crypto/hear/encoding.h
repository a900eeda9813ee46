/* Private to this folder: the loops behind a scheme. */
#ifndef EM_CRYPTO_HEAR_ENCODING_H
#define EM_CRYPTO_HEAR_ENCODING_H

#include "crypto/hear/lanes.h"
#include "crypto/hear/types.h"

/* A run of lanes short enough for its masks to stay in the first-level cache. */
typedef struct {
    const em_hear_scheme *scheme;
    size_t count;
    const void *in;
    void *out;
    const void *scales;
    const void *apply;  /* the mask to add; unmasking has none */
    const void *cancel; /* the mask to subtract */
} em_hear_tile;

typedef struct em_hear_encoding {
    em_hear_lane lane;
    size_t value_size, scale_size;
    void (*mask)(const em_hear_tile *tile);
    void (*unmask)(const em_hear_tile *tile);
    void (*measure)(const void *values, void *scales, size_t count);
} em_hear_encoding;

/* Each returns NULL for a size that it does not serve. */
const em_hear_encoding *em_hear_integer_encoding(em_hear_op op, size_t size, uint32_t participants);
const em_hear_encoding *em_hear_real_sum_encoding(size_t size, uint32_t participants);
const em_hear_encoding *em_hear_real_product_encoding(size_t size, uint32_t participants);

/* The bits needed to write n. */
static inline unsigned em_bit_length(uint32_t n)
{
    return n ? 32 - (unsigned)__builtin_clz(n) : 0;
}

/* Defines the loops `name_mask` and `name_unmask` of an encoding whose lanes add. `encode` and
 * `decode` are expressions in the element `i`, its `value` or unmasked `total`, and whatever
 * `prepare` declares. */
#define EM_DEFINE_ADDITIVE(name, value_type, lane_bits, prepare, encode, decode)                   \
    EM_VECTORISED static void name##_mask(const em_hear_tile *tile)                                \
    {                                                                                              \
        const em_##value_type *in = tile->in;                                                      \
        const em_u##lane_bits *apply = tile->apply, *cancel = tile->cancel;                        \
        em_u##lane_bits *out = tile->out;                                                          \
        prepare;                                                                                   \
        EM_EACH (i, tile->count) {                                                                 \
            em_##value_type value = in[i];                                                         \
            out[i] = (em_u##lane_bits)(encode) + apply[i] - cancel[i];                             \
        }                                                                                          \
    }                                                                                              \
    EM_VECTORISED static void name##_unmask(const em_hear_tile *tile)                              \
    {                                                                                              \
        const em_u##lane_bits *in = tile->in, *cancel = tile->cancel;                              \
        em_##value_type *out = tile->out;                                                          \
        prepare;                                                                                   \
        EM_EACH (i, tile->count) {                                                                 \
            em_u##lane_bits total = in[i] - cancel[i];                                             \
            out[i] = (em_##value_type)(decode);                                                    \
        }                                                                                          \
    }

#endif
