/* Sums and products are computed in float. It has at least 2p + 2 bits where these types have p, so
 * rounding twice gives what rounding the exact result would. Elements are held as integers, because
 * not every compiler has types for them. */
#include "mpi/coll/encrypted/engine/half_kernels.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <math.h>
#include <stdatomic.h>
#endif

#include "base/float_mode.h"
#include "base/vectorise.h"

/* A loop is vectorised only if all that it calls is inlined. */
#define INLINE static inline __attribute__((always_inline))

#define SIGN 0x8000
#define MAGNITUDE 0x7fff
#define FLOAT16_SMALLEST_NORMAL 0x0400
#define FLOAT16_INFINITY 0x7c00
#define FLOAT16_NAN 0x7e00
#define BFLOAT16_INFINITY 0x7f80
#define BFLOAT16_NAN 0x7fc0
#define FLOAT_MAGNITUDE 0x7fffffff
#define FLOAT_INFINITY 0x7f800000

/* A float has this many more bits of fraction than a float16, and this much more bias. */
#define EXTRA_BITS 13
#define EXTRA_BIAS ((127 - 15) << 23)

typedef uint16_t EM_UNALIGNED half;

INLINE uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* With ?:, GCC moves floating-point work into a branch, which it then does not vectorise. */
INLINE uint32_t choose(bool condition, uint32_t if_so, uint32_t if_not)
{
    return if_not ^ ((if_so ^ if_not) & -(uint32_t)condition);
}

INLINE uint32_t shift_to_nearest_even(uint32_t bits, int shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

INLINE float from_bfloat16(uint16_t bits)
{
    return float_of((uint32_t)bits << 16);
}

INLINE uint16_t to_bfloat16(float value)
{
    return __builtin_isnan(value) ? BFLOAT16_NAN : shift_to_nearest_even(bits_of(value), 16);
}

INLINE float from_float16(uint16_t bits)
{
    int32_t magnitude = bits & MAGNITUDE;
    uint32_t wide =
        choose(magnitude < FLOAT16_SMALLEST_NORMAL, bits_of((float)magnitude * 0x1p-24F),
               (magnitude << EXTRA_BITS) + EXTRA_BIAS);
    wide |= choose(magnitude >= FLOAT16_INFINITY, FLOAT_INFINITY, 0);
    return float_of(wide | (uint32_t)(bits & SIGN) << 16);
}

INLINE uint16_t to_float16(float value)
{
    int32_t magnitude = bits_of(value) & FLOAT_MAGNITUDE;
    /* Floats just above a half are as far apart as float16's subnormals, so the sum rounds. */
    uint32_t subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
    uint32_t narrow = choose(magnitude < (int32_t)bits_of(0x1p-14F), subnormal,
                             shift_to_nearest_even(magnitude - EXTRA_BIAS, EXTRA_BITS));
    narrow = choose(magnitude >= (int32_t)bits_of(0x1p16F), FLOAT16_INFINITY, narrow);
    return choose(magnitude > FLOAT_INFINITY, FLOAT16_NAN, narrow | (bits_of(value) >> 16 & SIGN));
}

/* Numbers are in the order of these integers. Mapping twice gives the bits back. */
INLINE int16_t in_order(int16_t bits)
{
    return (int16_t)(bits ^ (bits >> 15 & MAGNITUDE));
}

INLINE int16_t lesser(int16_t a, int16_t b)
{
    return a < b ? a : b;
}

INLINE int16_t greater(int16_t a, int16_t b)
{
    return a > b ? a : b;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators */
#ifdef __x86_64__
typedef enum { NOT_YET_KNOWN, NO_CONVERSIONS, F16C, AVX512 } conversions;

/* Not every compiler's __builtin_cpu_supports knows F16C. CPUID is too slow to ask twice. */
static conversions best_conversions(void)
{
    static _Atomic conversions known;
    conversions best = atomic_load_explicit(&known, memory_order_relaxed);
    if (best != NOT_YET_KNOWN)
        return best;
    unsigned eax, ebx, ecx, edx;
    if (!__builtin_cpu_supports("avx") || !__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !(ecx & bit_F16C))
        best = NO_CONVERSIONS;
    else
        best = __builtin_cpu_supports("avx512f") ? AVX512 : F16C;
    atomic_store_explicit(&known, best, memory_order_relaxed);
    return best;
}

/* Compilers do not vectorise with the processor's own conversions of float16. Each width goes on
 * from `i` while whole vectors are left, and returns where it stopped. */
#define HARDWARE_FLOAT16(name, operator)                                                           \
    __attribute__((target("avx512f"))) static size_t name##_by_16(                                 \
        const half *left, const half *right, half *out, size_t i, size_t count)                    \
    {                                                                                              \
        for (; count - i >= 16; i += 16) {                                                         \
            __m512 a = _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(left + i)));              \
            __m512 b = _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(right + i)));             \
            __m512 c = a operator b;                                                               \
            c = _mm512_mask_mov_ps(c, _mm512_cmp_ps_mask(c, c, _CMP_UNORD_Q),                      \
                                   _mm512_set1_ps(NAN));                                           \
            _mm256_storeu_si256((void *)(out + i), _mm512_cvtps_ph(c, _MM_FROUND_TO_NEAREST_INT)); \
        }                                                                                          \
        return i;                                                                                  \
    }                                                                                              \
    __attribute__((target("avx,f16c"))) static size_t name##_by_8(                                 \
        const half *left, const half *right, half *out, size_t i, size_t count)                    \
    {                                                                                              \
        for (; count - i >= 8; i += 8) {                                                           \
            __m256 a = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(left + i)));                 \
            __m256 b = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(right + i)));                \
            __m256 c = a operator b, is_nan = _mm256_cmp_ps(c, c, _CMP_UNORD_Q);                   \
            c = _mm256_or_ps(_mm256_andnot_ps(is_nan, c),                                          \
                             _mm256_and_ps(is_nan, _mm256_set1_ps(NAN)));                          \
            _mm_storeu_si128((void *)(out + i), _mm256_cvtps_ph(c, _MM_FROUND_TO_NEAREST_INT));    \
        }                                                                                          \
        return i;                                                                                  \
    }                                                                                              \
    static size_t name##_in_hardware(const half *left, const half *right, half *out, size_t count) \
    {                                                                                              \
        conversions best = best_conversions();                                                     \
        size_t done = best >= AVX512 ? name##_by_16(left, right, out, 0, count) : 0;               \
        return best >= F16C ? name##_by_8(left, right, out, done, count) : done;                   \
    }

HARDWARE_FLOAT16(sum, +)
HARDWARE_FLOAT16(prod, *)
#define IN_HARDWARE(name) name##_in_hardware(left, right, out, count)
#else
#define IN_HARDWARE(name) 0
#endif

#define LOOP(name, expression)                                                                     \
    EM_VECTORISED static void name(const half *left, const half *right, half *out, size_t first,   \
                                   size_t count)                                                   \
    {                                                                                              \
        EM_INDEPENDENT for (size_t i = first; i < count; i++)                                      \
        {                                                                                          \
            uint16_t a = left[i], b = right[i];                                                    \
            out[i] = expression;                                                                   \
        }                                                                                          \
    }

/* `head_start` may do the first elements, and says how many. */
#define ARITHMETIC_KERNEL(name, type, operator, head_start)                                        \
    LOOP(name##_##type, to_##type(from_##type(a) operator from_##type(b)))                         \
    void em_##name##_##type(const void *left, const void *right, void *out, size_t count)          \
    {                                                                                              \
        em_float_mode program = em_use_default_float_mode();                                       \
        name##_##type(left, right, out, head_start, count);                                        \
        em_restore_float_mode(program);                                                            \
    }

#define ORDER_KERNEL(name, TYPE, winner)                                                           \
    INLINE int16_t name##_of(int16_t a, int16_t b)                                                 \
    {                                                                                              \
        int16_t number = in_order(winner(in_order(a), in_order(b)));                               \
        return greater(a & MAGNITUDE, b & MAGNITUDE) > TYPE##_INFINITY ? TYPE##_NAN : number;      \
    }                                                                                              \
    LOOP(name, name##_of(a, b))                                                                    \
    void em_##name(const void *left, const void *right, void *out, size_t count)                   \
    {                                                                                              \
        name(left, right, out, 0, count);                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

ARITHMETIC_KERNEL(sum, float16, +, IN_HARDWARE(sum))
ARITHMETIC_KERNEL(prod, float16, *, IN_HARDWARE(prod))
ORDER_KERNEL(min_float16, FLOAT16, lesser)
ORDER_KERNEL(max_float16, FLOAT16, greater)

/* These cannot use x86's own conversion to bfloat16, which flushes subnormals to zero. */
ARITHMETIC_KERNEL(sum, bfloat16, +, 0)
ARITHMETIC_KERNEL(prod, bfloat16, *, 0)
ORDER_KERNEL(min_bfloat16, BFLOAT16, lesser)
ORDER_KERNEL(max_bfloat16, BFLOAT16, greater)
