/* The kernels of the 16-bit real types against a model, for every value. An argument gives the
 * number of partners for each. Also runs under TSan, whose build has only the narrowest vectors. */
#include <fenv.h>
#include <string.h>
#include <sys/param.h>

#include "../support/check.h"
#include "../support/half_model.h"
#include "base/float_mode.h"
#include "mpi/coll/encrypted/engine/kernel.h"

#ifdef __x86_64__
#define FLUSH_TO_ZERO 0x8040
#else
#define FLUSH_TO_ZERO 0x1000000
#endif

static uint16_t left[HALF_VALUES], right[HALF_VALUES], expected[HALF_VALUES], out[HALF_VALUES];

static em_kernel *kernel_for(half_format format, half_op op)
{
    static const em_op ops[] = {EM_OP_SUM, EM_OP_PROD, EM_OP_MIN, EM_OP_MAX};
    return em_kernel_find(ops[op], format == FLOAT16 ? EM_FLOAT16 : EM_BFLOAT16, 2);
}

static void check_the_model(void)
{
    CHECK(half_value(FLOAT16, 0x7bff) == 65504 && half_value(FLOAT16, 0x8001) == -0x1p-24);
    CHECK(half_value(BFLOAT16, 0x4049) == 3.140625 && half_value(BFLOAT16, 1) == 0x1p-133);
    CHECK(nearest_half(FLOAT16, 2049) == 0x6800 && nearest_half(FLOAT16, 2051) == 0x6802);
    CHECK(nearest_half(FLOAT16, 65519) == 0x7bff && nearest_half(FLOAT16, 65520) == 0x7c00);
    CHECK(nearest_half(FLOAT16, -0x1p-25) == 0x8000 && nearest_half(FLOAT16, 0x3p-25) == 2);
    CHECK(nearest_half(BFLOAT16, 257) == 0x4380 && nearest_half(BFLOAT16, 259) == 0x4382);
    CHECK(nearest_half(FLOAT16, -NAN) == 0x7e00 && nearest_half(BFLOAT16, -NAN) == 0x7fc0);
}

static void prepare(half_format format, half_op op, int partner)
{
    for (int i = 0; i < HALF_VALUES; i++) {
        left[i] = (uint16_t)i;
        right[i] = half_partner(format, left[i], partner);
        expected[i] = half_model(format, op, left[i], right[i]);
    }
}

static void check_in_calls_of(size_t length, em_kernel *kernel)
{
    memset(out, 0x55, sizeof out);
    for (size_t i = 0; i < HALF_VALUES; i += length)
        kernel(left + i, right + i, out + i, MIN(length, HALF_VALUES - i));
    CHECK(memcmp(out, expected, sizeof out) == 0);
}

/* A call's length decides which vectors it can use, so each width sees every value. */
static void check_each_width(em_kernel *kernel)
{
    check_in_calls_of(HALF_VALUES, kernel);
    check_in_calls_of(8, kernel);
    check_in_calls_of(7, kernel);
}

static void check_in_an_odd_mode(em_kernel *kernel)
{
    em_float_mode odd, after;
    CHECK(fesetround(FE_DOWNWARD) == 0);
    EM_READ_FLOAT_MODE(odd);
    odd |= FLUSH_TO_ZERO;
    EM_WRITE_FLOAT_MODE(odd);
    volatile float subnormal = 0x1p-140F;
    CHECK(subnormal * 2 == 0);
    EM_READ_FLOAT_MODE(odd);
    check_each_width(kernel);
    EM_READ_FLOAT_MODE(after);
    CHECK(after == odd);
    CHECK(fesetenv(FE_DFL_ENV) == 0);
}

/* At an odd address, in place of either operand, and with nothing written past the end. */
static void check_in_place(em_kernel *kernel)
{
    enum { FIRST = 0x3c00, MOST = 200 };
    for (size_t count = 0; count <= MOST; count++) {
        for (int is_left = 0; is_left < 2; is_left++) {
            _Alignas(2) char room[1 + 2 * MOST];
            char *both = room + 1;
            const uint16_t *replaced = (is_left ? left : right) + FIRST;
            memcpy(both, replaced, 2 * MOST);
            kernel(is_left ? (void *)both : left + FIRST, is_left ? right + FIRST : (void *)both,
                   both, count);
            CHECK(memcmp(both, expected + FIRST, 2 * count) == 0);
            CHECK(memcmp(both + 2 * count, replaced + count, 2 * (MOST - count)) == 0);
        }
    }
}

static void check_format(half_format format, int partners)
{
    for (half_op op = 0; op < HALF_OP_COUNT; op++) {
        em_kernel *kernel = kernel_for(format, op);
        for (int partner = 0; partner < partners; partner++) {
            prepare(format, op, partner);
            check_each_width(kernel);
        }
        check_in_an_odd_mode(kernel);
        check_in_place(kernel);
    }
}

int main(int argc, char **argv)
{
    int partners = argc > 1 ? (int)strtol(argv[1], NULL, 10) : HALF_PARTNERS;
    check_the_model();
    check_format(FLOAT16, partners);
    check_format(BFLOAT16, partners);
    CHECK(!em_kernel_find(EM_OP_BXOR, EM_FLOAT16, 2) && !em_kernel_find(EM_OP_LOR, EM_BFLOAT16, 2));
    return 0;
}
