/* Arithmetic on the 16-bit real types from their definitions: in double, with libm's rounding to an
 * integer, and none of the kernels' work on the bits of a float. */
#ifndef EM_TEST_HALF_MODEL_H
#define EM_TEST_HALF_MODEL_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define HALF_VALUES 65536

/* Each is its number of fraction bits. */
typedef enum { FLOAT16 = 10, BFLOAT16 = 7 } half_format;
typedef enum { HALF_SUM, HALF_PROD, HALF_MIN, HALF_MAX, HALF_OP_COUNT } half_op;

static inline int half_infinity(half_format format)
{
    return 0x7fff >> format << format;
}

static inline int half_least_exponent(half_format format)
{
    return 2 - (1 << (14 - format));
}

static inline double half_value(half_format format, uint16_t bits)
{
    int magnitude = bits % 0x8000, field = magnitude >> format, fraction = bits % (1 << format);
    int unit = half_least_exponent(format) - (int)format;
    double value = magnitude > half_infinity(format)    ? NAN
                   : magnitude == half_infinity(format) ? INFINITY
                   : field == 0                         ? ldexp(fraction, unit)
                                : ldexp((1 << format) + fraction, unit + field - 1);
    return bits >= 0x8000 ? -value : value;
}

static inline uint16_t nearest_half(half_format format, double value)
{
    int infinity = half_infinity(format), least = half_least_exponent(format);
    int sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return (uint16_t)(infinity + (1 << format) / 2);
    if (isinf(value))
        return (uint16_t)(sign + infinity);
    int exponent = fabs(value) < ldexp(1, least) ? least : ilogb(value);
    long units = lrint(ldexp(fabs(value), (int)format - exponent));
    long magnitude = units + ((long)(exponent - least) << format);
    return (uint16_t)(sign + (magnitude < infinity ? magnitude : infinity));
}

static inline uint16_t half_model(half_format format, half_op op, uint16_t left, uint16_t right)
{
    double a = half_value(format, left), b = half_value(format, right);
    if (op == HALF_SUM || op == HALF_PROD)
        return nearest_half(format, op == HALF_SUM ? a + b : a * b);
    if (isnan(a) || isnan(b))
        return nearest_half(format, NAN);
    bool is_left_less = a < b || (a == b && signbit(a));
    return is_left_less == (op == HALF_MIN) ? left : right;
}

#define HALF_PARTNERS 28

/* A spread of second operands for `bits`: the format's edges, then those that cancel it, tie with
 * it or are just beside it, then any. */
static inline uint16_t half_partner(half_format format, uint16_t bits, int index)
{
    int normal = 1 << format, infinity = half_infinity(format), one = nearest_half(format, 1);
    int tie = bits - normal * ((int)format + 1);
    const int chosen[] = {0,
                          1,
                          normal - 1,
                          normal,
                          one - normal,
                          one + 1,
                          one + normal / 2,
                          infinity - 1,
                          infinity,
                          infinity + 1,
                          bits,
                          bits + 1,
                          tie / normal * normal};
    if (index < 2 * (int)(sizeof chosen / sizeof *chosen))
        return (uint16_t)(chosen[index / 2] + index % 2 * 0x8000);
    return (uint16_t)((bits + 1U) * (2654435761U + 2U * 40503U * (unsigned)index) >> 13);
}

#endif
