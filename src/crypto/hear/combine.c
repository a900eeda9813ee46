#include "crypto/hear/combine.h"

#include "crypto/hear/lanes.h"

#define DEFINE_SINGLE(name, bits, op)                                                              \
    EM_VECTORISED static void name(const void *left, const void *right, void *out, size_t count)   \
    {                                                                                              \
        const em_u##bits *a = left, *b = right;                                                    \
        em_u##bits *c = out;                                                                       \
        EM_EACH (i, count)                                                                         \
            c[i] = a[i] op b[i];                                                                   \
    }

#define DEFINE_PAIR(name, bits)                                                                    \
    EM_VECTORISED static void name(const void *left, const void *right, void *out, size_t count)   \
    {                                                                                              \
        const em_u##bits *a = left, *b = right;                                                    \
        em_u##bits *c = out;                                                                       \
        EM_EACH (i, count) {                                                                       \
            c[2 * i] = a[2 * i] * b[2 * i];                                                        \
            c[2 * i + 1] = a[2 * i + 1] + b[2 * i + 1];                                            \
        }                                                                                          \
    }

DEFINE_SINGLE(add_8, 8, +)
DEFINE_SINGLE(add_16, 16, +)
DEFINE_SINGLE(add_32, 32, +)
DEFINE_SINGLE(add_64, 64, +)
DEFINE_SINGLE(add_128, 128, +)
DEFINE_SINGLE(xor_8, 8, ^)
DEFINE_PAIR(pair_32, 32)
DEFINE_PAIR(pair_64, 64)

static const struct {
    size_t size;
    em_hear_combine *combine;
} lanes[] = {
    [EM_HEAR_ADD_8] = {1, add_8},      [EM_HEAR_ADD_16] = {2, add_16},
    [EM_HEAR_ADD_32] = {4, add_32},    [EM_HEAR_ADD_64] = {8, add_64},
    [EM_HEAR_ADD_128] = {16, add_128}, [EM_HEAR_XOR_8] = {1, xor_8},
    [EM_HEAR_PAIR_32] = {8, pair_32},  [EM_HEAR_PAIR_64] = {16, pair_64},
};

size_t em_hear_lane_size(em_hear_lane lane)
{
    return lanes[lane].size;
}

em_hear_combine *em_hear_combiner(em_hear_lane lane)
{
    return lanes[lane].combine;
}
