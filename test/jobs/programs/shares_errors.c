/* Secret sharing when things go wrong: bad arguments, parties that stray, and one that dies. */
#include <math.h>
#include <unistd.h>

#include "shares.h"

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

/* Each call that would make fixed point of a constant that reaches 2^46, and of no other. */
static void mix_large_constants(EMPICH_Share x, EMPICH_Share real)
{
    const int64_t end = (int64_t)1 << 46;
    EMPICH_Share fitting, one, large[3], taken, r;
    EMPICH_Share_constant((int64_t[]){end - 1}, 1, MPI_INT64_T, federation, &fitting);
    EMPICH_Share_constant((int64_t[]){-end}, 1, MPI_INT64_T, federation, &one);
    EMPICH_Share_constant((int64_t[]){1, INT64_MIN, 0, 0}, 4, MPI_INT64_T, federation, &large[0]);
    EMPICH_Share_tile(one, 4, &large[1]);
    EMPICH_Share_concatenate(4, (EMPICH_Share[]){fitting, one, fitting, fitting}, &large[2]);
    EMPICH_Share_take(large[2], 1, (MPI_Count[]){0}, &taken);
    for (int i = 0; i < 3; i++) {
        REFUSED(add(real, large[i], &r), ARG, "below 2^46");
        REFUSED(subtract(large[i], real, &r), ARG, "below 2^46");
        REFUSED(select(x, real, large[i], &r), ARG, "below 2^46");
        REFUSED(convert(large[i], MPI_DOUBLE, &r), ARG, "below 2^46");
        EXPECT(EMPICH_Share_add(x, large[i], &r) == MPI_SUCCESS);
        EMPICH_Share_free(&r);
        EMPICH_Share_free(&large[i]);
    }
    for (EMPICH_Share *each = (EMPICH_Share[]){fitting, taken, NULL}; *each; each++) {
        double found;
        EXPECT(EMPICH_Share_convert(*each, MPI_DOUBLE, &r) == MPI_SUCCESS);
        EXPECT(EMPICH_Share_reveal(r, EMPICH_ALL, &found) == MPI_SUCCESS && found == 0x1p46 - 1);
        EMPICH_Share_free(&r);
        EMPICH_Share_free(each);
    }
    EMPICH_Share_free(&one);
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

    mix_large_constants(x, real);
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

/* The party `victim` is killed by a timer, while it does nothing but compare or multiply. */
static void death(void)
{
    enum { COUNT = 200000 };
    static int64_t values[COUNT];
    int victim = (int)setting("victim", 0), code = MPI_SUCCESS;
    bool compares = setting("compares", 0);
    char name[32];
    snprintf(name, sizeof name, "party '%s' was lost", (char *[]){"alice", "bob", "carol"}[victim]);
    EMPICH_Share x = input(values, COUNT, MPI_INT64_T, 0), r = EMPICH_SHARE_NULL;
    return_errors();
    for (int call = 0; code == MPI_SUCCESS; call++) {
        if (call == 2 && party == victim)
            ualarm(1000, 0);
        EMPICH_Share_free(&r);
        code = (compares ? EMPICH_Share_less : EMPICH_Share_multiply)(x, x, &r);
    }
    EXPECT(says(code, class_of(code), name) && !r);
    EXPECT(says(EMPICH_Share_reveal(x, EMPICH_ALL, values), class_of(code), name));
    EMPICH_Share_free(&x);
}

int main(int argc, char **argv)
{
    arguments = argv;
    join(argc, argv);
    RUN_SHARES_CASE(straying);
    RUN_SHARES_CASE(mistakes);
    RUN_SHARES_CASE(death);
    return leave();
}
