#include "private/allreduce/encoding.h"

#include <float.h>
#include <math.h>

#include "base/float_mode.h"
#include "crypto/hear/lanes.h"

/* A party's own ranks add in floating point first. Even over the most ranks that a party may have,
 * rounding cannot grow their sum by more than this. */
#define HEADROOM (4.0 / 3)

#define DEFINE_INTEGER(bits)                                                                       \
    EM_VECTORISED static void subtract_##bits(const void *left, const void *right, void *out,      \
                                              size_t count)                                        \
    {                                                                                              \
        const em_u##bits *a = left, *b = right;                                                    \
        EM_EACH (i, count)                                                                         \
            ((em_u##bits *)out)[i] = (em_u##bits)(a[i] - b[i]);                                    \
    }                                                                                              \
    EM_VECTORISED static void to_parity_##bits(const em_encoding *encoding, const void *in,        \
                                               void *out, size_t count)                            \
    {                                                                                              \
        (void)encoding;                                                                            \
        EM_EACH (i, count)                                                                         \
            ((em_u8 *)out)[i] = ((const em_u##bits *)in)[i] != 0;                                  \
    }                                                                                              \
    EM_VECTORISED static void from_parity_##bits(const em_encoding *encoding, const void *in,      \
                                                 void *out, size_t count)                          \
    {                                                                                              \
        (void)encoding;                                                                            \
        EM_EACH (i, count)                                                                         \
            ((em_u##bits *)out)[i] = ((const em_u8 *)in)[i] & 1;                                   \
    }                                                                                              \
    EM_VECTORISED static void to_witness_##bits(const em_encoding *encoding, const void *in,       \
                                                void *out, size_t count)                           \
    {                                                                                              \
        const bool seeks_false = encoding->seeks_false;                                            \
        EM_EACH (i, count)                                                                         \
            ((em_u64 *)out)[i] &= -(uint64_t)((((const em_u##bits *)in)[i] != 0) != seeks_false);  \
    }                                                                                              \
    EM_VECTORISED static void from_witness_##bits(const em_encoding *encoding, const void *in,     \
                                                  void *out, size_t count)                         \
    {                                                                                              \
        const bool seeks_false = encoding->seeks_false;                                            \
        EM_EACH (i, count)                                                                         \
            ((em_u##bits *)out)[i] = (((const em_u64 *)in)[i] != 0) != seeks_false;                \
    }

DEFINE_INTEGER(8)
DEFINE_INTEGER(16)
DEFINE_INTEGER(32)
DEFINE_INTEGER(64)

#define INTEGER(bits)                                                                              \
    {                                                                                              \
        EM_HEAR_ADD_##bits, subtract_##bits, to_parity_##bits, from_parity_##bits,                 \
            to_witness_##bits, from_witness_##bits                                                 \
    }

static const struct {
    em_hear_lane group;
    em_hear_combine *subtract;
    em_conversion *to_parity, *from_parity, *to_witness, *from_witness;
} by_size[] = {[1] = INTEGER(8), [2] = INTEGER(16), [4] = INTEGER(32), [8] = INTEGER(64)};

/* Adding just under a half and truncating rounds to nearest, and vectorises. Magnitudes compare as
 * integers, which puts NaNs above every bound and traps on nothing. */
#define DEFINE_REAL(bits, just_under_half)                                                         \
    EM_VECTORISED static void to_fixed_##bits(const em_encoding *encoding, const void *in,         \
                                              void *out, size_t count)                             \
    {                                                                                              \
        const em_f##bits scale = (em_f##bits)(1 / encoding->unit);                                 \
        const em_u##bits sign = (em_u##bits)1 << ((bits)-1);                                       \
        const em_u##bits half = em_bits_of_f##bits(just_under_half);                               \
        EM_EACH (i, count) {                                                                       \
            em_f##bits exact = ((const em_f##bits *)in)[i] * scale;                                \
            em_f##bits nudge = em_f##bits##_of_bits(half | (em_bits_of_f##bits(exact) & sign));    \
            ((em_u##bits *)out)[i] = (em_u##bits)(em_i##bits)(exact + nudge);                      \
        }                                                                                          \
    }                                                                                              \
    EM_VECTORISED static void from_fixed_##bits(const em_encoding *encoding, const void *in,       \
                                                void *out, size_t count)                           \
    {                                                                                              \
        const em_f##bits unit = (em_f##bits)encoding->unit;                                        \
        EM_EACH (i, count)                                                                         \
            ((em_f##bits *)out)[i] = (em_f##bits)(em_i##bits)((const em_u##bits *)in)[i] * unit;   \
    }                                                                                              \
    EM_VECTORISED static uint64_t count_above_##bits(const em_u##bits *values, size_t count,       \
                                                     em_i##bits limit)                             \
    {                                                                                              \
        uint##bits##_t found = 0;                                                                  \
        for (size_t i = 0; i < count; i++)                                                         \
            found += (em_i##bits)(values[i] & INT##bits##_MAX) > limit;                            \
        return found;                                                                              \
    }

DEFINE_REAL(32, 0x1.fffffep-2F)
DEFINE_REAL(64, 0x1.fffffffffffffp-2)

em_encoding em_encoding_of_sum(size_t size)
{
    return (em_encoding){size, size, em_hear_combiner(by_size[size].group), by_size[size].subtract,
                         .step = size};
}

em_encoding em_encoding_of_xor(size_t size)
{
    em_hear_combine *combine = em_hear_combiner(EM_HEAR_XOR_8);
    return (em_encoding){size, size, combine, combine, .step = 1};
}

em_encoding em_encoding_of_logical(size_t size, em_logical_op op)
{
    bool is_parity = op == EM_LOGICAL_XOR;
    em_encoding encoding = em_encoding_of_xor(is_parity ? 1 : sizeof(uint64_t));
    encoding.value_size = size;
    encoding.encode = is_parity ? by_size[size].to_parity : by_size[size].to_witness;
    encoding.decode = is_parity ? by_size[size].from_parity : by_size[size].from_witness;
    encoding.needs_noise = !is_parity;
    encoding.seeks_false = op == EM_LOGICAL_AND;
    return encoding;
}

bool em_encoding_of_real(em_encoding *encoding, size_t size, double bound, int ranks)
{
    bool is_single = size == sizeof(float);
    em_float_mode mode = em_use_default_float_mode();
    double most = bound * ranks * HEADROOM;
    bool fits = most <= (is_single ? FLT_MAX : DBL_MAX);
    int exponent = 0, least_exponent = (is_single ? FLT_MIN_EXP : DBL_MIN_EXP) - 1;
    (void)frexp(fits ? most : 1, &exponent);
    exponent -= 8 * (int)size - 1;
    *encoding = em_encoding_of_sum(size);
    encoding->encode = is_single ? to_fixed_32 : to_fixed_64;
    encoding->decode = is_single ? from_fixed_32 : from_fixed_64;
    encoding->bound = is_single && fits ? (float)bound : bound;
    encoding->unit = ldexp(1, exponent > least_exponent ? exponent : least_exponent);
    em_restore_float_mode(mode);
    return fits;
}

uint64_t em_count_outliers(const em_encoding *encoding, const void *values, size_t count)
{
    if (encoding->value_size == sizeof(double))
        return count_above_64(values, count, (em_i64)em_bits_of_f64(encoding->bound));
    uint64_t found = 0;
    for (size_t done = 0; done < count; done += INT32_MAX)
        found += count_above_32((const em_u32 *)values + done,
                                count - done < INT32_MAX ? count - done : INT32_MAX,
                                (em_i32)em_bits_of_f32((float)encoding->bound));
    return found;
}
