/* Float products, as sums of logarithms in fixed point. With c bits to count the participants, a
 * 128-bit word holds, from the top:
 *
 *     sign (1) | infinities (c) | zeros (c) | log2 |x| + BIAS: whole (12 + c), fraction (the rest)
 *
 * Signs add modulo 2 because their carries fall off the top. A NaN counts as an infinity and a
 * zero. Logarithms and powers are computed in integers, to about 2^-62: a host's libm is too coarse
 * for 2 * 3 to give 6, and two hosts' would not agree. */
#include "crypto/hear/encoding.h"

#include <math.h>

enum { STORED = 52, EXPONENT_BIAS = 1023, BIAS = 1074, WHOLE_BITS = 12 };

/* Fractions are in units of 2^-64. */
static const uint64_t ln_2 = 0xb17217f7d1cf79ab, log2_e_minus_1 = 0x71547652b82fe177;

static const uint64_t sign_bit = (uint64_t)1 << 63, hidden_bit = (uint64_t)1 << STORED;

/* Where each field starts. */
struct layout {
    unsigned count_bits, infinities, zeros, point;
};

static inline struct layout layout_of(uint32_t participants)
{
    unsigned c = em_bit_length(participants);
    return (struct layout){c, 127 - c, 127 - 2 * c, 127 - 3 * c - WHOLE_BITS};
}

static inline uint64_t times(uint64_t a, uint64_t b)
{
    return (uint64_t)((em_u128)a * b >> 64);
}

/* ln m = t (1 + z^2/3 + z^4/5 + ...), where z = (m - 1) / (m + 1) < 1/3 and t = 2z. */
static uint64_t log2_of_mantissa(uint64_t mantissa)
{
    uint64_t t = (uint64_t)(((em_u128)(mantissa - hidden_bit) << 65) / (mantissa + hidden_bit));
    uint64_t z_squared = times(t, t) >> 2, series = 0;
#pragma GCC unroll 19
    for (uint64_t odd = 39; odd > 1; odd -= 2)
        series = times(z_squared, series + UINT64_MAX / odd);
    uint64_t ln = t + times(t, series);
    return ln + times(ln, log2_e_minus_1);
}

/* 2^x = 1 + t + t^2 (1/2! + t/3! + ...), where t = x ln 2. Rounded to `sure_bits` after the point.
 */
static double exp2_of_fraction(uint64_t fraction, unsigned sure_bits)
{
    uint64_t t = times(fraction, ln_2), series = 0, factorial = 121645100408832000; /* 19! */
#pragma GCC unroll 18
    for (uint64_t k = 19; k > 1; factorial /= k--)
        series = times(t, series + UINT64_MAX / factorial);
    uint64_t power = (sign_bit >> 1) | (t + times(t, series)) >> 2;
    uint64_t step = (uint64_t)1 << (62 - sure_bits);
    return (double)((power + step / 2) & -step) * 0x1p-62;
}

/* How many bits of a product the logarithms' errors cannot reach, or three past the format's own.
 * Rounding to those first recovers a product that lies exactly between two floats, which then goes
 * to the even one as in IEEE multiplication. */
static inline unsigned sure_bits_of(unsigned format_bits, struct layout layout)
{
    int c = (int)layout.count_bits;
    int sure = format_bits == 32 ? 50 - 4 * c : 59 - c, least = format_bits == 32 ? 26 : 55;
    return (unsigned)(sure > least ? sure : least);
}

static em_u128 encode(double value, struct layout layout)
{
    uint64_t bits = em_bits_of_f64(value), magnitude = bits & ~sign_bit;
    uint64_t infinity = em_bits_of_f64(INFINITY), exponent = magnitude >> STORED;
    em_u128 word = (em_u128)(bits & sign_bit) << 64;
    if (magnitude == 0 || magnitude >= infinity)
        return word | (em_u128)(magnitude != 0) << layout.infinities |
               (em_u128)(magnitude != infinity) << layout.zeros;

    unsigned subnormal_by = exponent ? 0 : (unsigned)__builtin_clzll(magnitude) - (63 - STORED);
    uint64_t mantissa = (magnitude << subnormal_by & (hidden_bit - 1)) | hidden_bit;
    uint64_t whole = (exponent ? exponent : 1) + BIAS - EXPONENT_BIAS - subnormal_by;
    return word | ((em_u128)whole << 64 | log2_of_mantissa(mantissa)) << (layout.point - 64);
}

static inline double power_of_2(int64_t exponent)
{
    return em_f64_of_bits((uint64_t)(exponent + EXPONENT_BIAS) << STORED);
}

static inline uint64_t field(em_u128 word, unsigned start, unsigned bits)
{
    return (uint64_t)(word >> start) & (((uint64_t)1 << bits) - 1);
}

static double decode(em_u128 word, struct layout layout, uint32_t participants, unsigned sure_bits)
{
    double sign = word >> 127 ? -1 : 1;
    bool any_zero = field(word, layout.zeros, layout.count_bits);
    if (field(word, layout.infinities, layout.count_bits))
        return any_zero ? NAN : sign * INFINITY;
    if (any_zero)
        return sign * 0.0;

    /* Two steps reach the subnormals, and overflow or underflow as multiplication does. */
    const int64_t far = 2000;
    int64_t exponent = (int64_t)field(word, layout.point, WHOLE_BITS + layout.count_bits) -
                       (int64_t)participants * BIAS;
    exponent = exponent > far ? far : exponent < -far ? -far : exponent;
    return sign * exp2_of_fraction((uint64_t)(word >> (layout.point - 64)), sure_bits) *
           power_of_2(exponent / 2) * power_of_2(exponent - exponent / 2);
}

/* The word's upper half, rounded. */
static inline uint64_t narrow(em_u128 word)
{
    return (uint64_t)((word + sign_bit) >> 64);
}

#define DEFINE_PRODUCT(name, bits, lane_bits, lane_of_word, word_of_total)                         \
    EM_DEFINE_ADDITIVE(                                                                            \
        name, f##bits, lane_bits,                                                                  \
        const struct layout layout = layout_of(tile->scheme->participants),                        \
        lane_of_word(encode(value, layout)),                                                       \
        decode(word_of_total, layout, tile->scheme->participants, sure_bits_of(bits, layout)))     \
    static const em_hear_encoding name = {.lane = EM_HEAR_ADD_##lane_bits,                         \
                                          .value_size = (bits) / 8,                                \
                                          .mask = name##_mask,                                     \
                                          .unmask = name##_unmask};

DEFINE_PRODUCT(product_32_in_64, 32, 64, narrow, (em_u128)total << 64)
DEFINE_PRODUCT(product_32_in_128, 32, 128, , total)
DEFINE_PRODUCT(product_64_in_128, 64, 128, , total)

const em_hear_encoding *em_hear_real_product_encoding(size_t size, uint32_t participants)
{
    /* Half a word serves float while all the participants' roundings stay below its last bit. */
    struct layout layout = layout_of(participants);
    if (size == 4)
        return layout.point - 64 >= 24 + layout.count_bits ? &product_32_in_64 : &product_32_in_128;
    return size == 8 ? &product_64_in_128 : NULL;
}
