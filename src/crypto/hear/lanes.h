/* Types and macros for the loops of this folder. A lane is one masked word. */
#ifndef EM_CRYPTO_HEAR_LANES_H
#define EM_CRYPTO_HEAR_LANES_H

#include <stddef.h>
#include <stdint.h>

#include "base/vectorise.h"

/* Named by width, so that a macro can paste the names together. */
typedef uint8_t em_u8 EM_UNALIGNED;
typedef uint16_t em_u16 EM_UNALIGNED;
typedef uint32_t em_u32 EM_UNALIGNED;
typedef uint64_t em_u64 EM_UNALIGNED;
__extension__ typedef unsigned __int128 em_u128 EM_UNALIGNED;
typedef int32_t em_i32;
typedef int64_t em_i64;
__extension__ typedef __int128 em_i128;
typedef float em_f32 EM_UNALIGNED;
typedef double em_f64 EM_UNALIGNED;

/* A loop whose steps are independent, so that it stays vectorised when it works in place. */
#ifdef __clang__
#define EM_EACH(i, count) for (size_t i = 0, end = (count); (i) < end; (i)++)
#else
#define EM_EACH(i, count) _Pragma("GCC ivdep") for (size_t i = 0, end = (count); (i) < end; (i)++)
#endif

#define EM_DEFINE_BIT_CASTS(bits)                                                                  \
    union em_bits_##bits {                                                                         \
        em_f##bits real;                                                                           \
        em_u##bits word;                                                                           \
    };                                                                                             \
    static inline em_u##bits em_bits_of_f##bits(em_f##bits real)                                   \
    {                                                                                              \
        return (union em_bits_##bits){.real = real}.word;                                          \
    }                                                                                              \
    static inline em_f##bits em_f##bits##_of_bits(em_u##bits word)                                 \
    {                                                                                              \
        return (union em_bits_##bits){.word = word}.real;                                          \
    }

EM_DEFINE_BIT_CASTS(32)
EM_DEFINE_BIT_CASTS(64)

#endif
