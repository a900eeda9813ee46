/* Secret sharing at its edges: the ends of ranges, MIN and MAX, memory, and mistakes. */
#include <float.h>
#include <math.h>

#include "shares.h"

static void expect_integers(EMPICH_Share share, const int64_t *expected, size_t count)
{
    int64_t *found = allocate(count, sizeof *found);
    EXPECT(EMPICH_Share_reveal(share, EMPICH_ALL, found) == MPI_SUCCESS);
    EXPECT(memcmp(found, expected, count * sizeof *found) == 0);
    free(found);
    EMPICH_Share_free(&share);
}

/* Every pair of these, many times over, as the outcome must not depend on the shares. */
static void comparisons(void)
{
    const int64_t half = (int64_t)1 << 62;
    const int64_t edges[] = {INT64_MIN, INT64_MIN + 1, -half - 1, -half,         -1,       0,
                             1,         half - 1,      half,      INT64_MAX - 1, INT64_MAX};
    enum { EDGES = sizeof edges / sizeof *edges, COUNT = EDGES * EDGES * 100 };
    static int64_t a[COUNT], b[COUNT], less[COUNT], equal[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        a[i] = edges[i % EDGES];
        b[i] = edges[i / EDGES % EDGES];
        less[i] = a[i] < b[i];
        equal[i] = a[i] == b[i];
    }
    EMPICH_Share x = input(a, COUNT, MPI_INT64_T, 0), y = input(b, COUNT, MPI_INT64_T, 1), flags;
    EMPICH_Share_less(x, y, &flags);
    expect_integers(flags, less, COUNT);
    EMPICH_Share_equal(x, y, &flags);
    expect_integers(flags, equal, COUNT);
    EMPICH_Share_free(&x);
    EMPICH_Share_free(&y);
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

static bool says(int code, int error_class, const char *part)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (class_of(code) == error_class && strstr(text, part))
        return true;
    fprintf(stderr, "class %d: %s\n", class_of(code), text);
    return false;
}

#define REFUSED(call, error_class, part)                                                           \
    (r = x, EXPECT(says(EMPICH_Share_##call, MPI_ERR_##error_class, part)), EXPECT(!r))

static void return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

/* Every party must have several ranks. */
static void differ_among_ranks(EMPICH_Share x)
{
    EMPICH_Share r;
    int64_t values[4] = {1};
    EXPECT(says(EMPICH_Share_reveal(x, EMPICH_ALL, rank ? NULL : values), MPI_ERR_BUFFER, "NULL"));
    EXPECT(EMPICH_Share_take(x, 1, (MPI_Count[]){rank ? 0 : 4}, &r) != MPI_SUCCESS);
    REFUSED(tile(x, rank ? 1 : 100000, &r), NOT_SAME, "ranks have made different calls");

    MPI_Request request;
    EMPICH_Iallreduce(MPI_IN_PLACE, values, 4, MPI_INT64_T, MPI_SUM, federation, &request);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(EMPICH_Share_sum(x, &r) == MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_integers(r, (int64_t[]){10}, 1);
}

/* It leaves the federation. */
static void mistakes(void)
{
    const int64_t values[] = {1, 2, 3, 4};
    EMPICH_Federation f = federation;
    EMPICH_Share x = input(values, 4, MPI_INT64_T, 0), three = input(values, 3, MPI_INT64_T, 1), r;
    EMPICH_Share real, bits, wide;
    EMPICH_Share_convert(x, MPI_DOUBLE, &real);
    EMPICH_Share_to_bits(x, 8, &bits);
    EMPICH_Share_constant_bits(values, 3, 65, f, &wide);
    return_errors();

    REFUSED(input(values, 4, MPI_INT, 0, f, &r), TYPE, "MPI_INT64_T, MPI_DOUBLE or MPI_C_BOOL");
    REFUSED(input(values, -1, MPI_INT64_T, 0, f, &r), COUNT, "-1");
    REFUSED(input(values, INT64_MAX, MPI_INT64_T, 0, f, &r), COUNT, "2^56");
    REFUSED(input(values, 4, MPI_INT64_T, parties, f, &r), RANK, "no party");
    REFUSED(input(values, 4, MPI_INT64_T, 0, EMPICH_FEDERATION_NULL, &r), ARG, "null");
    REFUSED(input_bits(values, 4, 0, 0, f, &r), ARG, "width");
    REFUSED(constant(NULL, 4, MPI_INT64_T, f, &r), BUFFER, "NULL");
    const double misfits[] = {NAN, -INFINITY, 0x1p46, -0x1p46};
    for (int i = 0; i < 4; i++) {
        REFUSED(input(&misfits[i], 1, MPI_DOUBLE, 1, f, &r), ARG, "bob is not a number below 2^46");
        REFUSED(constant(&misfits[i], 1, MPI_DOUBLE, f, &r), ARG, "below 2^46");
    }
    REFUSED(add(x, three, &r), COUNT, "4 and 3 elements");
    REFUSED(multiply(x, three, &r), COUNT, "4 and 3 elements");
    REFUSED(multiply(x, EMPICH_SHARE_NULL, &r), ARG, "EMPICH_SHARE_NULL");
    REFUSED(less(x, bits, &r), TYPE, "EMPICH_Share_from_bits");
    REFUSED(and(x, x, &r), TYPE, "EMPICH_Share_to_bits");
    REFUSED(select(real, x, x, &r), TYPE, "flags");
    REFUSED(matmul(x, x, 2, 2, 3, &r), COUNT, "no matrix of 2 by 3");
    REFUSED(matmul(x, x, -2, -2, -2, &r), COUNT, "no matrix");
    REFUSED(truncate(x, 64, &r), ARG, "0 to 63");
    REFUSED(truncate(real, 1, &r), TYPE, "EMPICH_Share_convert");
    REFUSED(to_bits(x, 65, &r), ARG, "1 to 64");
    REFUSED(from_bits(wide, &r), ARG, "1 to 64");
    REFUSED(take(x, 1, (MPI_Count[]){4}, &r), ARG, "index 4");
    REFUSED(take(x, 1, (MPI_Count[]){-1}, &r), ARG, "index -1");
    REFUSED(tile(x, INT64_MAX, &r), COUNT, "2^56");
    REFUSED(concatenate(2, (EMPICH_Share[]){x, real}, &r), TYPE, "part 1");
    REFUSED(concatenate(0, &x, &r), ARG, "no vector");
    EXPECT(says(EMPICH_Share_reveal(x, -2, NULL), MPI_ERR_RANK, "no party"));
    EXPECT(says(EMPICH_Share_reveal(x, EMPICH_ALL, NULL), MPI_ERR_BUFFER, "NULL"));
    EXPECT(says(EMPICH_Share_add(x, x, NULL), MPI_ERR_ARG, "result"));

    if (ranks > 1)
        differ_among_ranks(x);
    EXPECT(EMPICH_Share_multiply(x, x, &r) == MPI_SUCCESS);
    expect_integers(r, (int64_t[]){1, 4, 9, 16}, 4);
    EXPECT(EMPICH_Federation_leave(&federation) == MPI_SUCCESS);
    REFUSED(add(x, x, &r), ARG, "has been left");
    for (EMPICH_Share *each = (EMPICH_Share[]){x, three, real, bits, wide, NULL}; *each; each++)
        EXPECT(EMPICH_Share_free(each) == MPI_SUCCESS && !*each);
}

/* Party 1 strays, in a different way in each federation. */
static int stray(int way, EMPICH_Share x, EMPICH_Share y, EMPICH_Share *r)
{
    bool strays = party == 1;
    const int64_t values[200] = {way == 0 && strays};
    switch (way) {
    case 0:
        return EMPICH_Share_constant(values, 4, MPI_INT64_T, federation, r);
    case 1:
        return (strays ? EMPICH_Share_subtract : EMPICH_Share_add)(x, y, r);
    case 2:
        return (strays ? EMPICH_Share_less : EMPICH_Share_multiply)(x, y, r);
    case 3:
        return EMPICH_Share_multiply(x, strays ? x : y, r);
    case 4:
        return EMPICH_Share_input(values, strays ? 200 : 4, MPI_INT64_T, 0, federation, r);
    case 5:
        return EMPICH_Share_input(values, 4, MPI_INT64_T, strays, federation, r);
    default:
        return EMPICH_Share_matmul(x, y, strays ? 1 : 2, strays ? 4 : 2, strays ? 1 : 2, r);
    }
}

static char **arguments;

static void straying(void)
{
    return_errors();
    for (int way = 0; way < 7; way++) {
        int64_t values[] = {1, 2, 3, 4};
        EMPICH_Share x = input(values, 4, MPI_INT64_T, 0), y = input(values, 4, MPI_INT64_T, 2), r;
        int code = stray(way, x, y, &r);
        EXPECT((code == MPI_SUCCESS) == (way < 2));
        if (code == MPI_SUCCESS) {
            EXPECT(EMPICH_Share_reveal(r, EMPICH_ALL, values) != MPI_SUCCESS);
            EXPECT(memcmp(values, (int64_t[4]){0}, sizeof values) == 0);
        }
        EMPICH_Share_free(&x);
        EMPICH_Share_free(&y);
        EMPICH_Share_free(&r);
        EMPICH_Federation_leave(&federation);
        EXPECT(EMPICH_Federation_join(MPI_COMM_WORLD, arguments[1], arguments[2], info,
                                      &federation) == MPI_SUCCESS);
    }
}

int main(int argc, char **argv)
{
    arguments = argv;
    join(argc, argv);
    RUN_SHARES_CASE(memory);
    RUN_SHARES_CASE(comparisons);
    RUN_SHARES_CASE(truncation);
    RUN_SHARES_CASE(extrema);
    RUN_SHARES_CASE(straying);
    RUN_SHARES_CASE(mistakes);
    return leave();
}
