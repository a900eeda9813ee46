/* The encodings of integers and logicals. All are exact, and wrap as two's complement does. */
#include "crypto/hear/encoding.h"

#define DEFINE_ENCODING(name, lane_name, bits)                                                     \
    static const em_hear_encoding name = {.lane = EM_HEAR_##lane_name,                             \
                                          .value_size = (bits) / 8,                                \
                                          .mask = name##_mask,                                     \
                                          .unmask = name##_unmask};

#define DEFINE_SUM(bits)                                                                           \
    EM_DEFINE_ADDITIVE(sum_##bits, u##bits, bits, , value, total)                                  \
    DEFINE_ENCODING(sum_##bits, ADD_##bits, bits)

DEFINE_SUM(8)
DEFINE_SUM(16)
DEFINE_SUM(32)
DEFINE_SUM(64)

EM_VECTORISED static void exclusive_or_mask(const em_hear_tile *tile)
{
    const em_u8 *in = tile->in, *apply = tile->apply, *cancel = tile->cancel;
    em_u8 *out = tile->out;
    EM_EACH (i, tile->count)
        out[i] = in[i] ^ apply[i] ^ cancel[i];
}

static void exclusive_or_unmask(const em_hear_tile *tile)
{
    em_hear_combiner(EM_HEAR_XOR_8)(tile->in, tile->cancel, tile->out, tile->count);
}

DEFINE_ENCODING(exclusive_or, XOR_8, 8)

/* Logicals are counted. OR asks whether anyone was true, AND whether anyone was false, and XOR
 * looks at the count's lowest bit. */
struct counting {
    int64_t false_value, true_value;
    bool counts_false;
    uint16_t result_bits;
};

static inline struct counting counting_of(const em_hear_scheme *scheme)
{
    return (struct counting){.false_value = scheme->type.false_value,
                             .true_value = scheme->type.true_value,
                             .counts_false = scheme->op == EM_HEAR_LAND,
                             .result_bits = scheme->op == EM_HEAR_LXOR ? 1 : UINT16_MAX};
}

#define DEFINE_LOGICAL(bits, lane_bits)                                                            \
    EM_DEFINE_ADDITIVE(logical_##bits##_in_##lane_bits, u##bits, lane_bits,                        \
                       const struct counting counting = counting_of(tile->scheme),                 \
                       (value != (em_u##bits)counting.false_value) != counting.counts_false,       \
                       ((total & counting.result_bits) != 0) != counting.counts_false              \
                           ? (em_u##bits)counting.true_value                                       \
                           : (em_u##bits)counting.false_value)                                     \
    DEFINE_ENCODING(logical_##bits##_in_##lane_bits, ADD_##lane_bits, bits)

DEFINE_LOGICAL(8, 8)
DEFINE_LOGICAL(16, 8)
DEFINE_LOGICAL(32, 8)
DEFINE_LOGICAL(64, 8)
DEFINE_LOGICAL(8, 16)
DEFINE_LOGICAL(16, 16)
DEFINE_LOGICAL(32, 16)
DEFINE_LOGICAL(64, 16)

#define DEFINE_FACTORING(bits)                                                                     \
    /* Newton's iteration: the first guess has five right bits, and each step doubles them. */     \
    static inline em_u##bits invert_##bits(em_u##bits odd)                                         \
    {                                                                                              \
        em_u##bits inverse = (3 * odd) ^ 2;                                                        \
        inverse *= 2 - odd * inverse;                                                              \
        inverse *= 2 - odd * inverse;                                                              \
        inverse *= 2 - odd * inverse;                                                              \
        return (bits) <= 40 ? inverse : inverse * (2 - odd * inverse);                             \
    }                                                                                              \
    /* Read from the exponent of the lowest set bit, since few CPUs count zeros in vectors. */     \
    static inline em_u##bits trailing_zeros_##bits(em_u##bits nonzero)                             \
    {                                                                                              \
        return (em_bits_of_f32((float)(em_i##bits)(nonzero & -nonzero)) >> 23 & 255) - 127;        \
    }

DEFINE_FACTORING(32)
DEFINE_FACTORING(64)

/* Only odd numbers have inverses, and an odd mask would not hide a value's trailing zeros. So a
 * value is split into an odd factor, masked by multiplying, and a count of twos, masked by adding.
 * Zero is one with as many twos as the word has bits. */
#define DEFINE_PRODUCT(bits, word_bits)                                                            \
    EM_VECTORISED static void product_##bits##_mask(const em_hear_tile *tile)                      \
    {                                                                                              \
        const em_u##bits *in = tile->in;                                                           \
        const em_u##word_bits *apply = tile->apply, *cancel = tile->cancel;                        \
        em_u##word_bits *out = tile->out;                                                          \
        EM_EACH (i, tile->count) {                                                                 \
            em_u##word_bits is_zero = in[i] == 0, nonzero = in[i] | is_zero;                       \
            em_u##word_bits twos = trailing_zeros_##word_bits(nonzero);                            \
            em_u##word_bits ratio = (apply[2 * i] | 1) * invert_##word_bits(cancel[2 * i] | 1);    \
            out[2 * i] = (nonzero >> twos) * ratio;                                                \
            out[2 * i + 1] = twos + is_zero * (word_bits) + apply[2 * i + 1] - cancel[2 * i + 1];  \
        }                                                                                          \
    }                                                                                              \
    EM_VECTORISED static void product_##bits##_unmask(const em_hear_tile *tile)                    \
    {                                                                                              \
        const em_u##word_bits *in = tile->in, *cancel = tile->cancel;                              \
        em_u##bits *out = tile->out;                                                               \
        EM_EACH (i, tile->count) {                                                                 \
            em_u##word_bits odd = in[2 * i] * invert_##word_bits(cancel[2 * i] | 1);               \
            em_u##word_bits twos = in[2 * i + 1] - cancel[2 * i + 1];                              \
            em_u##word_bits kept = -(em_u##word_bits)(twos < (word_bits));                         \
            out[i] = (em_u##bits)((odd << twos % (word_bits)) & kept);                             \
        }                                                                                          \
    }                                                                                              \
    DEFINE_ENCODING(product_##bits, PAIR_##word_bits, bits)

DEFINE_PRODUCT(8, 32)
DEFINE_PRODUCT(16, 32)
DEFINE_PRODUCT(32, 32)
DEFINE_PRODUCT(64, 64)

static const struct {
    const em_hear_encoding *sum, *product, *logical_in_8, *logical_in_16;
} by_size[] = {
    [1] = {&sum_8, &product_8, &logical_8_in_8, &logical_8_in_16},
    [2] = {&sum_16, &product_16, &logical_16_in_8, &logical_16_in_16},
    [4] = {&sum_32, &product_32, &logical_32_in_8, &logical_32_in_16},
    [8] = {&sum_64, &product_64, &logical_64_in_8, &logical_64_in_16},
};

const em_hear_encoding *em_hear_integer_encoding(em_hear_op op, size_t size, uint32_t participants)
{
    if (size >= sizeof by_size / sizeof *by_size || !by_size[size].sum)
        return NULL;
    if (op == EM_HEAR_SUM)
        return by_size[size].sum;
    if (op == EM_HEAR_PROD)
        return by_size[size].product;
    if (op == EM_HEAR_BXOR)
        return &exclusive_or;
    bool count_fits_a_byte = op == EM_HEAR_LXOR || participants <= UINT8_MAX;
    return count_fits_a_byte ? by_size[size].logical_in_8 : by_size[size].logical_in_16;
}
