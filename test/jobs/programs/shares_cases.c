/* Secret sharing at its edges: the ends of ranges, MIN and MAX, and memory. */
#include <float.h>
#include <math.h>

#include "shares.h"

/* Each holds its values exactly. */
typedef struct {
    MPI_Datatype type;
    size_t count;
    const long double *values;
} edges;

/* Element i is edge i / `run`, taken in turn. The owner -1 makes a constant. */
static EMPICH_Share share_edges(edges of, size_t run, size_t count, int owner)
{
    union {
        int64_t integer;
        double real;
    } *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        if (of.type == MPI_DOUBLE)
            values[i].real = (double)of.values[i / run % of.count];
        else
            values[i].integer = (int64_t)of.values[i / run % of.count];
    }
    EMPICH_Share share;
    if (owner < 0)
        EMPICH_Share_constant(values, (MPI_Count)count, of.type, federation, &share);
    else
        share = input(values, count, of.type, owner);
    free(values);
    return share;
}

/* Every pair, many times over, as the outcome must not depend on the shares. */
static void compare_edges(edges a, int a_owner, edges b, int b_owner)
{
    size_t count = a.count * b.count * 30;
    int64_t *less = allocate(count, sizeof *less), *equal = allocate(count, sizeof *equal);
    for (size_t i = 0; i < count; i++) {
        less[i] = a.values[i % a.count] < b.values[i / a.count % b.count];
        equal[i] = a.values[i % a.count] == b.values[i / a.count % b.count];
    }
    EMPICH_Share x = share_edges(a, 1, count, a_owner), flags;
    EMPICH_Share y = share_edges(b, a.count, count, b_owner);
    EMPICH_Share_less(x, y, &flags);
    expect_integers(flags, less, count);
    EMPICH_Share_equal(x, y, &flags);
    expect_integers(flags, equal, count);
    EMPICH_Share_free(&x);
    EMPICH_Share_free(&y);
    free(less);
    free(equal);
}

/* Integers and fixed point, secret and constant, on either side. 2^48 + 1 would wrap to 1.0. */
static void comparisons(void)
{
    const long double half = 0x1p62L, end = 0x1p46L, unit = 0x1p-16L, last = end - 0x1p-7L;
    const long double integers[] = {INT64_MIN,   INT64_MIN + 1,
                                    -half - 1,   -half,
                                    -end - 1,    -end,
                                    1 - end,     -2,
                                    -1,          0,
                                    1,           2,
                                    end - 1,     end,
                                    4 * end + 1, half - 1,
                                    half,        INT64_MAX - 1,
                                    INT64_MAX};
    const long double reals[] = {-last, 1 - end,  -1 - unit, -1,       -unit,   0,   unit,
                                 0.5,   1 - unit, 1,         1 + unit, end - 1, last};
    const edges kinds[] = {{MPI_INT64_T, sizeof integers / sizeof *integers, integers},
                           {MPI_INT64_T, 7, integers + 6}, /* those that fit fixed point */
                           {MPI_DOUBLE, sizeof reals / sizeof *reals, reals}};
    for (int pair = 0; pair < 9; pair++)
        for (int constants = 0; constants < 4; constants++)
            compare_edges(kinds[pair / 3], constants & 1 ? -1 : 0, kinds[pair % 3],
                          constants & 2 ? -1 : 1);
}

/* Products within a few units of 2^62, where truncating each share by itself fails every fourth
 * time. Their errors must also average out. */
static void truncation(void)
{
    enum { COUNT = 100000 };
    static double a[COUNT], b[COUNT], found[COUNT];
    static int64_t exact[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        int64_t x = ((int64_t)1 << 31) - 1 - (int64_t)below(i % 2 ? 1 << 20 : 3);
        int64_t y =
            (((int64_t)1 << 31) - (int64_t)below(i % 3 ? 1 << 20 : 1)) * (below(2) ? 1 : -1);
        a[i] = ldexp((double)x, -16);
        b[i] = ldexp((double)y, -16);
        exact[i] = x * y;
    }
    EMPICH_Share x = input(a, COUNT, MPI_DOUBLE, 2), y = input(b, COUNT, MPI_DOUBLE, 0), product;
    EMPICH_Share_multiply(x, y, &product);
    EMPICH_Share_reveal(product, EMPICH_ALL, found);
    int64_t total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        int64_t error = (int64_t)ldexp(found[i], 16) * 65536 - exact[i];
        EXPECT(llabs(error) < 65536);
        total += error;
    }
    EXPECT(llabs(total / COUNT) < 65536 / 64);
    EMPICH_Share_free(&x);
    EMPICH_Share_free(&y);
    EMPICH_Share_free(&product);
}

/* Every rank's values are made up by all, and MPI's own reduction is the model. */
static void expect_extremum(MPI_Datatype type, MPI_Op op, size_t count)
{
    int size;
    MPI_Type_size(type, &size);
    size_t bytes = count * (size_t)size;
    uint8_t *own = allocate(bytes, 1), *other = allocate(bytes, 1), *best = allocate(bytes, 1);
    for (int p = 0, p_ranks; p < parties; p++) {
        EMPICH_Federation_ranks(federation, p, &p_ranks);
        for (int r = 0; r < p_ranks; r++) {
            for (size_t i = 0; i < count; i++) {
                uint64_t word = below(2) ? edgy_word() : edgy_word() >> (64 - 8 * size);
                double real = (double[]){
                    INFINITY, -INFINITY, DBL_TRUE_MIN, -FLT_MAX,
                    ldexp((double)(int64_t)word + 0.5, -40)}[below(20) < 16 ? 4 : below(4)];
                memcpy(other + i * (size_t)size,
                       type == MPI_DOUBLE  ? (void *)&real
                       : type == MPI_FLOAT ? (void *)&(float){(float)real}
                                           : (void *)&word,
                       (size_t)size);
            }
            if (p == party && r == rank)
                memcpy(own, other, bytes);
            if (p == 0 && r == 0)
                memcpy(best, other, bytes);
            MPI_Reduce_local(other, best, (int)count, type, op);
        }
    }
    EMPICH_Allreduce(own, other, (MPI_Count)count, type, op, federation);
    EXPECT(memcmp(other, best, bytes) == 0);
    MPI_Request request;
    EMPICH_Iallreduce(MPI_IN_PLACE, own, (MPI_Count)count, type, op, federation, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(memcmp(own, best, bytes) == 0);
    free(own);
    free(other);
    free(best);
}

static void extrema(void)
{
    const MPI_Datatype types[] = {MPI_INT8_T, MPI_UINT8_T,  MPI_SHORT,   MPI_UINT16_T,
                                  MPI_INT,    MPI_UNSIGNED, MPI_INT64_T, MPI_UINT64_T,
                                  MPI_FLOAT,  MPI_DOUBLE};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        expect_extremum(types[i], MPI_MIN, i % 2 ? 1 : 777);
        expect_extremum(types[i], MPI_MAX, i % 3 ? 1000 : i);
    }
    expect_extremum(MPI_INT64_T, MPI_MAX, 200000);

    for (int is_max = 0; is_max < 2; is_max++) {
        double values[] = {party == 1 ? NAN : 1, party == 2 ? -NAN : -INFINITY, party ? 0.0 : -0.0};
        EMPICH_Allreduce(MPI_IN_PLACE, values, 3, MPI_DOUBLE, is_max ? MPI_MAX : MPI_MIN,
                         federation);
        EXPECT(isnan(values[0]) && isnan(values[1]));
        EXPECT(values[2] == 0 && (signbit(values[2]) == 0) == is_max);
    }
}

/* Each vector takes 32 MiB, and no call may need a third of that for itself. */
static void memory(void)
{
    enum { COUNT = 2 << 20, VECTOR_KIB = COUNT * 16 / 1024 };
    int64_t *values = allocate(COUNT, sizeof *values);
    memset(values, 1, COUNT * sizeof *values);
    long start = status_kib("VmHWM:");
    EMPICH_Share x = input(values, COUNT, MPI_INT64_T, 0), result;
    for (int call = 0; call < 4; call++) {
        EXPECT((call == 0   ? EMPICH_Share_multiply(x, x, &result)
                : call == 1 ? EMPICH_Share_less(x, x, &result)
                : call == 2 ? EMPICH_Share_tile(x, 1, &result)
                            : EMPICH_Share_matmul(x, x, 2, COUNT / 2, 2, &result)) == MPI_SUCCESS);
        EMPICH_Share_reveal(result, 1, values);
        EMPICH_Share_free(&result);
    }
    EXPECT(status_kib("VmHWM:") - start < 2 * VECTOR_KIB + VECTOR_KIB / 2);
    EMPICH_Share_free(&x);
    free(values);
}

int main(int argc, char **argv)
{
    join(argc, argv);
    RUN_SHARES_CASE(memory);
    RUN_SHARES_CASE(comparisons);
    RUN_SHARES_CASE(truncation);
    RUN_SHARES_CASE(extrema);
    return leave();
}
