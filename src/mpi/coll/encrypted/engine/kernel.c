#include "mpi/coll/encrypted/engine/kernel.h"

#include <stdint.h>

#include "base/vectorise.h"
#include "mpi/coll/encrypted/engine/half_kernels.h"

typedef em_kernel *const kernel_set[EM_OP_COUNT];

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define KERNEL(name, type, expression)                                                             \
    EM_VECTORISED static void name(const void *left, const void *right, void *out, size_t count)   \
    {                                                                                              \
        typedef type EM_UNALIGNED element;                                                         \
        EM_INDEPENDENT for (size_t i = 0; i < count; i++)                                          \
        {                                                                                          \
            type a = ((const element *)left)[i], b = ((const element *)right)[i];                  \
            ((element *)out)[i] = (type)(expression);                                              \
        }                                                                                          \
    }

#define ORDER_KERNELS(name, type)                                                                  \
    KERNEL(max_##name, type, b > a ? b : a)                                                        \
    KERNEL(min_##name, type, b < a ? b : a)

#define ORDER_ROWS(name) [EM_OP_MAX] = max_##name, [EM_OP_MIN] = min_##name

#define BIT_ROWS(bits)                                                                             \
    [EM_OP_SUM] = sum_##bits, [EM_OP_PROD] = prod_##bits, [EM_OP_LAND] = land_##bits,              \
    [EM_OP_LOR] = lor_##bits, [EM_OP_LXOR] = lxor_##bits, [EM_OP_BAND] = band_##bits,              \
    [EM_OP_BOR] = bor_##bits, [EM_OP_BXOR] = bxor_##bits

/* Only order depends on the sign. The rest is unsigned, so overflow wraps. */
#define INTEGER_KERNELS(bits)                                                                      \
    KERNEL(sum_##bits, uint##bits##_t, a + b)                                                      \
    KERNEL(prod_##bits, uint##bits##_t, 1U * a * b)                                                \
    KERNEL(land_##bits, uint##bits##_t, (a != 0) & (b != 0))                                       \
    KERNEL(lor_##bits, uint##bits##_t, (a | b) != 0)                                               \
    KERNEL(lxor_##bits, uint##bits##_t, (a != 0) ^ (b != 0))                                       \
    KERNEL(band_##bits, uint##bits##_t, (a & b))                                                   \
    KERNEL(bor_##bits, uint##bits##_t, a | b)                                                      \
    KERNEL(bxor_##bits, uint##bits##_t, a ^ b)                                                     \
    ORDER_KERNELS(s##bits, int##bits##_t)                                                          \
    ORDER_KERNELS(u##bits, uint##bits##_t)                                                         \
    static kernel_set signed_##bits = {BIT_ROWS(bits), ORDER_ROWS(s##bits)};                       \
    static kernel_set unsigned_##bits = {BIT_ROWS(bits), ORDER_ROWS(u##bits)};

#define REAL_KERNELS(type)                                                                         \
    KERNEL(sum_##type, type, b + a)                                                                \
    KERNEL(prod_##type, type, (b * a))                                                             \
    ORDER_KERNELS(type, type)                                                                      \
    static void sum_complex_##type(const void *left, const void *right, void *out, size_t count)   \
    {                                                                                              \
        sum_##type(left, right, out, 2 * count);                                                   \
    }                                                                                              \
    static kernel_set real_##type = {                                                              \
        [EM_OP_SUM] = sum_##type, [EM_OP_PROD] = prod_##type, ORDER_ROWS(type)};                   \
    static kernel_set complex_##type = {[EM_OP_SUM] = sum_complex_##type};

#define HALF_KERNELS(type)                                                                         \
    static kernel_set real_##type = {[EM_OP_SUM] = em_sum_##type,                                  \
                                     [EM_OP_PROD] = em_prod_##type,                                \
                                     [EM_OP_MAX] = em_max_##type,                                  \
                                     [EM_OP_MIN] = em_min_##type};

#define LOCATION_KERNEL(name, pair, beats)                                                         \
    static void name(const void *left, const void *right, void *out, size_t count)                 \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            pair a = ((const pair *)left)[i], b = ((const pair *)right)[i];                        \
            if (a.value beats b.value)                                                             \
                b = a;                                                                             \
            else if (a.value == b.value && a.index < b.index)                                      \
                b.index = a.index;                                                                 \
            ((pair *)out)[i] = b;                                                                  \
        }                                                                                          \
    }

#define PAIR_KERNELS(type)                                                                         \
    typedef struct __attribute__((packed, may_alias)) {                                            \
        type value;                                                                                \
        int index;                                                                                 \
    } packed_##type;                                                                               \
    LOCATION_KERNEL(maxloc_##type, packed_##type, >)                                               \
    LOCATION_KERNEL(minloc_##type, packed_##type, <)                                               \
    static kernel_set pair_##type = {                                                              \
        [EM_OP_MAXLOC] = maxloc_##type, [EM_OP_MINLOC] = minloc_##type};
/* NOLINTEND(bugprone-macro-parentheses) */

INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)
REAL_KERNELS(float)
REAL_KERNELS(double)
HALF_KERNELS(float16)
HALF_KERNELS(bfloat16)
PAIR_KERNELS(int16_t)
PAIR_KERNELS(int32_t)
PAIR_KERNELS(int64_t)
PAIR_KERNELS(float)
PAIR_KERNELS(double)

#define LARGEST_ELEMENT_BYTES 16
#define WITH_INDEX(size) ((size) + sizeof(int))

em_kernel *em_kernel_find(em_op op, em_type_class type_class, size_t size)
{
    static em_kernel *const *const sets[EM_TYPE_CLASS_COUNT][LARGEST_ELEMENT_BYTES + 1] = {
        [EM_SIGNED] = {[1] = signed_8, [2] = signed_16, [4] = signed_32, [8] = signed_64},
        [EM_UNSIGNED] = {[1] = unsigned_8, [2] = unsigned_16, [4] = unsigned_32, [8] = unsigned_64},
        [EM_REAL] = {[4] = real_float, [8] = real_double},
        [EM_FLOAT16] = {[2] = real_float16},
        [EM_BFLOAT16] = {[2] = real_bfloat16},
        [EM_COMPLEX] = {[8] = complex_float, [16] = complex_double},
        [EM_SIGNED_AND_INDEX] = {[WITH_INDEX(2)] = pair_int16_t,
                                 [WITH_INDEX(4)] = pair_int32_t,
                                 [WITH_INDEX(8)] = pair_int64_t},
        [EM_REAL_AND_INDEX] = {[WITH_INDEX(4)] = pair_float, [WITH_INDEX(8)] = pair_double},
    };
    em_kernel *const *set = size <= LARGEST_ELEMENT_BYTES ? sets[type_class][size] : NULL;
    return set ? set[op] : NULL;
}
