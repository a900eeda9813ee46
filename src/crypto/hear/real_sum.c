/* Float sums, as integer sums at a scale agreed for each element.
 *
 * An element's scale is the largest biased exponent that any participant holds there. Subnormals
 * and +0 count as 1 and -0 as 0, so the scale is 0 only when IEEE addition would give -0. Under the
 * scale of infinities and NaNs the lane carries two counts in place of a value: who holds +infinity
 * and who holds -infinity, a NaN being both.
 *
 * A lane of w bits keeps a sign, one whole bit and ceil(log2 n) bits for carries, which leaves
 * f = w - 2 - ceil(log2 n) for the fraction. Bits below those are rounded to odd. That is unbiased,
 * and makes a sum of two the correctly rounded one. */
#include "crypto/hear/encoding.h"

static inline unsigned fraction_bits(unsigned lane_bits, uint32_t participants)
{
    return lane_bits - 2 - em_bit_length(participants - 1);
}

/* `stored` is the number of mantissa bits that the format stores. */
#define DEFINE_FORMAT(bits, stored, scale_bits)                                                    \
    enum { STORED_##bits = (stored), SPECIAL_##bits = (1 << ((bits)-1 - (stored))) - 1 };          \
    typedef em_u##scale_bits scale_##bits;                                                         \
    static const em_u##bits sign_##bits = (em_u##bits)1 << ((bits)-1);                             \
    static const em_u##bits infinity_##bits = (em_u##bits)SPECIAL_##bits << (stored);              \
    static inline em_u##bits exponent_##bits(em_u##bits value)                                     \
    {                                                                                              \
        em_u##bits exponent = value >> (stored)&SPECIAL_##bits;                                    \
        return exponent > 1 ? exponent : 1;                                                        \
    }                                                                                              \
    EM_VECTORISED static void measure_##bits(const void *values, void *scales, size_t count)       \
    {                                                                                              \
        const em_u##bits *in = values;                                                             \
        scale_##bits *out = scales;                                                                \
        EM_EACH (i, count)                                                                         \
            out[i] = (scale_##bits)(in[i] == sign_##bits ? 0 : exponent_##bits(in[i]));            \
    }

DEFINE_FORMAT(32, 23, 8)
DEFINE_FORMAT(64, 52, 16)

#define DEFINE_ENCODE(bits, lane_bits)                                                             \
    static inline em_u##lane_bits encode_##bits##_in_##lane_bits(em_u##bits value,                 \
                                                                 em_u##bits scale, unsigned f)     \
    {                                                                                              \
        typedef em_u##lane_bits lane;                                                              \
        em_u##bits magnitude = value & ~sign_##bits, exponent = exponent_##bits(value);            \
        lane exact = (lane)(magnitude - ((exponent - 1) << STORED_##bits)) << (f - STORED_##bits); \
        em_u##bits gap = scale - exponent < (lane_bits)-1 ? scale - exponent : (lane_bits)-1;      \
        lane kept = exact >> gap;                                                                  \
        lane rounded = kept << gap == exact ? kept : kept | 1;                                     \
        lane finite = value & sign_##bits ? -rounded : rounded;                                    \
                                                                                                   \
        lane up = 1, down = up << (lane_bits) / 2;                                                 \
        lane infinite = value & sign_##bits ? down : up;                                           \
        lane counts = magnitude == infinity_##bits ? infinite : 0;                                 \
        counts = magnitude > infinity_##bits ? up | down : counts;                                 \
        return scale == SPECIAL_##bits ? counts : finite;                                          \
    }

/* The conversion is the only step that rounds: a subnormal result has no bits to lose, because no
 * input had any below the subnormals' last. */
#define DEFINE_DECODE(bits, lane_bits)                                                             \
    static inline em_u##bits decode_##bits##_in_##lane_bits(em_u##lane_bits total,                 \
                                                            em_u##bits scale, unsigned f)          \
    {                                                                                              \
        em_f##bits unit =                                                                          \
            em_f##bits##_of_bits((em_u##bits)(SPECIAL_##bits / 2 - f) << STORED_##bits);           \
        em_f##bits power = em_f##bits##_of_bits(scale << STORED_##bits);                           \
        em_f##bits sum = (em_f##bits)(em_i##lane_bits)total * unit * power;                        \
                                                                                                   \
        /* Under the special scale `sum` is already an infinity, of either sign. */                \
        em_u##bits result = em_bits_of_f##bits(sum);                                               \
        em_u##bits is_nan = infinity_##bits | (em_u##bits)1 << (STORED_##bits - 1);                \
        em_u##bits negative = total << (lane_bits) / 2 ? is_nan : result | sign_##bits;            \
        em_u##bits special = total >> (lane_bits) / 2 ? negative : result;                         \
        result = scale == SPECIAL_##bits ? special : result;                                       \
        return scale == 0 ? result | sign_##bits : result;                                         \
    }

#define DEFINE_SUM(bits, lane_bits)                                                                \
    DEFINE_ENCODE(bits, lane_bits)                                                                 \
    DEFINE_DECODE(bits, lane_bits)                                                                 \
    EM_DEFINE_ADDITIVE(sum_##bits##_in_##lane_bits, u##bits, lane_bits,                            \
                       const scale_##bits *scales = tile->scales;                                  \
                       const unsigned f = fraction_bits(lane_bits, tile->scheme->participants),    \
                       encode_##bits##_in_##lane_bits(value, scales[i], f),                        \
                       decode_##bits##_in_##lane_bits(total, scales[i], f))                        \
    static const em_hear_encoding sum_##bits##_in_##lane_bits = {                                  \
        .lane = EM_HEAR_ADD_##lane_bits,                                                           \
        .value_size = (bits) / 8,                                                                  \
        .scale_size = sizeof(scale_##bits),                                                        \
        .mask = sum_##bits##_in_##lane_bits##_mask,                                                \
        .unmask = sum_##bits##_in_##lane_bits##_unmask,                                            \
        .measure = measure_##bits};

DEFINE_SUM(32, 32)
DEFINE_SUM(32, 64)
DEFINE_SUM(64, 64)
DEFINE_SUM(64, 128)

/* One bit beyond the mantissa keeps each participant's error under half of epsilon. The format's
 * own width gives that for up to 64 participants with float, and 512 with double. */
const em_hear_encoding *em_hear_real_sum_encoding(size_t size, uint32_t participants)
{
    if (size == 4)
        return fraction_bits(32, participants) > STORED_32 ? &sum_32_in_32 : &sum_32_in_64;
    if (size == 8)
        return fraction_bits(64, participants) > STORED_64 ? &sum_64_in_64 : &sum_64_in_128;
    return NULL;
}
