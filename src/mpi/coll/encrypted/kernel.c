#include "mpi/coll/encrypted/kernel.h"

#include "base/vectorise.h"

/* An operation's row is the low bits of its handle. */
#define ROW(op) ((op)&0xf)
typedef em_kernel *const kernel_set[16];

/* In-place use is safe because element i depends on nothing else. Saying so also leaves one path
 * through the loop, so two ranks that alias different operands still get the same bits. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define KERNEL(name, type, expression)                                                             \
    EM_VECTORISED static void name(const void *left, const void *right, void *out, size_t count)   \
    {                                                                                              \
        typedef type EM_UNALIGNED element;                                                         \
        INDEPENDENT for (size_t i = 0; i < count; i++)                                             \
        {                                                                                          \
            type a = ((const element *)left)[i], b = ((const element *)right)[i];                  \
            ((element *)out)[i] = (type)(expression);                                              \
        }                                                                                          \
    }

#define ORDER_KERNELS(name, type)                                                                  \
    KERNEL(max_##name, type, b > a ? b : a)                                                        \
    KERNEL(min_##name, type, b < a ? b : a)

#define ORDER_ROWS(name) [ROW(MPI_MAX)] = max_##name, [ROW(MPI_MIN)] = min_##name

#define BIT_ROWS(bits)                                                                             \
    [ROW(MPI_SUM)] = sum_##bits, [ROW(MPI_PROD)] = prod_##bits, [ROW(MPI_LAND)] = land_##bits,     \
    [ROW(MPI_LOR)] = lor_##bits, [ROW(MPI_LXOR)] = lxor_##bits, [ROW(MPI_BAND)] = band_##bits,     \
    [ROW(MPI_BOR)] = bor_##bits, [ROW(MPI_BXOR)] = bxor_##bits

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
        [ROW(MPI_SUM)] = sum_##type, [ROW(MPI_PROD)] = prod_##type, ORDER_ROWS(type)};             \
    static kernel_set complex_##type = {[ROW(MPI_SUM)] = sum_complex_##type};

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
    static kernel_set pair_##type = {[ROW(MPI_MAXLOC)] = maxloc_##type,                            \
                                     [ROW(MPI_MINLOC)] = minloc_##type};
/* NOLINTEND(bugprone-macro-parentheses) */

INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)
REAL_KERNELS(float)
REAL_KERNELS(double)
PAIR_KERNELS(short)
PAIR_KERNELS(int)
PAIR_KERNELS(long)
PAIR_KERNELS(float)
PAIR_KERNELS(double)

/* A list, not a switch: types that a build lacks all have the null handle. Commonest first. */
static const struct {
    MPI_Datatype type;
    em_type_class type_class;
} classes[] = {
    {MPI_DOUBLE, EM_REAL},
    {MPI_FLOAT, EM_REAL},
    {MPI_INT, EM_SIGNED},
    {MPI_LONG, EM_SIGNED},
    {MPI_DOUBLE_PRECISION, EM_REAL},
    {MPI_REAL, EM_REAL},
    {MPI_INTEGER, EM_SIGNED},
    {MPI_BYTE, EM_UNSIGNED},
    {MPI_REAL8, EM_REAL},
    {MPI_REAL4, EM_REAL},
    {MPI_LONG_LONG, EM_SIGNED},
    {MPI_SHORT, EM_SIGNED},
    {MPI_SIGNED_CHAR, EM_SIGNED},
    {MPI_CHAR, CHAR_MIN < 0 ? EM_SIGNED : EM_UNSIGNED},
    {MPI_INT8_T, EM_SIGNED},
    {MPI_INT16_T, EM_SIGNED},
    {MPI_INT32_T, EM_SIGNED},
    {MPI_INT64_T, EM_SIGNED},
    {MPI_INTEGER1, EM_SIGNED},
    {MPI_INTEGER2, EM_SIGNED},
    {MPI_INTEGER4, EM_SIGNED},
    {MPI_INTEGER8, EM_SIGNED},
    {MPI_AINT, EM_SIGNED},
    {MPI_OFFSET, EM_SIGNED},
    {MPI_COUNT, EM_SIGNED},
    {MPI_UNSIGNED, EM_UNSIGNED},
    {MPI_UNSIGNED_LONG, EM_UNSIGNED},
    {MPI_UNSIGNED_LONG_LONG, EM_UNSIGNED},
    {MPI_UNSIGNED_SHORT, EM_UNSIGNED},
    {MPI_UNSIGNED_CHAR, EM_UNSIGNED},
    {MPI_UINT8_T, EM_UNSIGNED},
    {MPI_UINT16_T, EM_UNSIGNED},
    {MPI_UINT32_T, EM_UNSIGNED},
    {MPI_UINT64_T, EM_UNSIGNED},
    {MPI_C_BOOL, EM_UNSIGNED},
    {MPI_CXX_BOOL, EM_UNSIGNED},
    {MPI_C_FLOAT_COMPLEX, EM_COMPLEX},
    {MPI_C_DOUBLE_COMPLEX, EM_COMPLEX},
    {MPI_CXX_FLOAT_COMPLEX, EM_COMPLEX},
    {MPI_CXX_DOUBLE_COMPLEX, EM_COMPLEX},
    {MPI_COMPLEX, EM_COMPLEX},
    {MPI_DOUBLE_COMPLEX, EM_COMPLEX},
    {MPI_COMPLEX8, EM_COMPLEX},
    {MPI_COMPLEX16, EM_COMPLEX},
};

em_type_class em_type_class_of(MPI_Datatype type)
{
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        if (classes[i].type != type)
            continue;
        /* Fortran's default kinds depend on how its compiler was run. */
        size_t largest = classes[i].type_class == EM_COMPLEX ? 16 : 8;
        bool fits = (size_t)MPIR_Datatype_get_basic_size(type) <= largest;
        return fits ? classes[i].type_class : EM_OTHER_TYPE;
    }
    return EM_OTHER_TYPE;
}

static em_kernel *const *pair_kernels(MPI_Datatype type)
{
    switch (type) {
    case MPI_SHORT_INT:
        return pair_short;
    case MPI_2INT:
        return pair_int;
    case MPI_LONG_INT:
        return pair_long;
    case MPI_FLOAT_INT:
        return pair_float;
    case MPI_DOUBLE_INT:
        return pair_double;
    default:
        return NULL;
    }
}

em_kernel *em_kernel_find(MPI_Op op, MPI_Datatype type)
{
    /* By class, and by the size's logarithm. */
    static em_kernel *const *const sets[][5] = {
        [EM_SIGNED] = {signed_8, signed_16, signed_32, signed_64},
        [EM_UNSIGNED] = {unsigned_8, unsigned_16, unsigned_32, unsigned_64},
        [EM_REAL] = {[2] = real_float, [3] = real_double},
        [EM_COMPLEX] = {[3] = complex_float, [4] = complex_double},
    };
    if (!HANDLE_IS_BUILTIN(op))
        return NULL;
    em_type_class type_class = em_type_class_of(type);
    em_kernel *const *set =
        type_class == EM_OTHER_TYPE
            ? pair_kernels(type)
            : sets[type_class][__builtin_ctz((unsigned)MPIR_Datatype_get_basic_size(type))];
    return set ? set[ROW(op)] : NULL;
}
