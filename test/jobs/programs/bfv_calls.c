/* The EMPICH_Bfv calls. Run it in an empty folder. The argument names one case. */
#include <empich.h>
#include <unistd.h>

#include "cases.h"

#define DEGREE 4096
#define MOST 5 /* ciphertexts */
#define COUNT(ciphertexts) ((ciphertexts)*DEGREE - 3)

static int rank, ranks;
static int64_t modulus, x[MOST * DEGREE], y[MOST * DEGREE], found[MOST * DEGREE];

/* Only rank 0 has to give what is not a handle. */
#define FIRST(value) (rank == 0 ? (value) : 0)
#define OK(call) EXPECT((call) == MPI_SUCCESS)

static void expect_error(int code, int error_class, const char *words, int line)
{
    char text[MPI_MAX_ERROR_STRING] = "no error";
    if (code != MPI_SUCCESS)
        MPI_Error_string(code, text, &(int){0});
    expect(strstr(text, words) && class_of(code) == error_class, text, "error", line);
}
#define FAILS(call, error_class, words) expect_error(call, error_class, words, __LINE__)

static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static EMPICH_Bfv make_owner(void)
{
    EMPICH_Bfv bfv = NULL;
    OK(EMPICH_Bfv_init_custom(MPI_COMM_WORLD, FIRST(DEGREE), 0, NULL, FIRST(65537), 0,
                              MPI_INFO_NULL, &bfv));
    OK(EMPICH_Bfv_describe(bfv, NULL, &modulus, NULL, NULL));
    OK(EMPICH_Bfv_keygen(bfv));
    for (int i = 0; i < MOST * DEGREE; i++) {
        x[i] = (int64_t)i * 7919 % modulus - modulus / 2;
        y[i] = (int64_t)i * i % modulus - modulus / 2;
    }
    return bfv;
}

static EMPICH_Bfv_vector encrypt(EMPICH_Bfv bfv, const int64_t *values, int ciphertexts)
{
    EMPICH_Bfv_vector vector = NULL;
    OK(EMPICH_Bfv_encrypt(bfv, FIRST(values), FIRST(COUNT(ciphertexts)), &vector));
    return vector;
}

enum { OPERATIONS = 9, ROWS = 2 };
static const int64_t weights[ROWS * MOST] = {3, -1, 0, 2, 65538, -7, 0, 0, 1, 5};

static int apply(int operation, EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, int length,
                 EMPICH_Bfv_vector *result)
{
    switch (operation) {
    case 0:
        return EMPICH_Bfv_add(a, b, result);
    case 1:
        return EMPICH_Bfv_subtract(a, b, result);
    case 2:
        return EMPICH_Bfv_multiply(a, b, result);
    case 3:
        return EMPICH_Bfv_multiply(a, a, result);
    case 4:
        return EMPICH_Bfv_add_plain(a, FIRST(y), FIRST(COUNT(length)), result);
    case 5:
        return EMPICH_Bfv_multiply_plain(a, FIRST(y), FIRST(COUNT(length)), result);
    case 6:
        return EMPICH_Bfv_add_scalar(a, FIRST(-100000), result);
    case 7:
        return EMPICH_Bfv_multiply_scalar(a, FIRST(-3), result);
    default:
        return EMPICH_Bfv_combine(a, FIRST(weights), FIRST(ROWS), result);
    }
}

static int64_t in_the_clear(int operation, int length, int i)
{
    int64_t a = i < COUNT(length) ? x[i] : 0, b = i < COUNT(length) ? y[i] : 0, sum = 0;
    for (int j = 0; operation == OPERATIONS - 1 && j < length; j++) {
        int at = j * DEGREE + i % DEGREE;
        sum += at < COUNT(length) ? weights[i / DEGREE * length + j] * x[at] : 0;
    }
    int64_t results[OPERATIONS] = {a + b, a - b,      a * b,  a * a, a + b,
                                   a * b, a - 100000, -3 * a, sum};
    return results[operation];
}

static void check_file(EMPICH_Bfv owner, const char *path, int operation, int length)
{
    EMPICH_Bfv_vector vector = NULL;
    MPI_Count held = 0;
    OK(EMPICH_Bfv_load(owner, FIRST(path), &vector));
    OK(EMPICH_Bfv_length(vector, &held, NULL));
    EXPECT(held == (operation == OPERATIONS - 1 ? ROWS : length));
    OK(EMPICH_Bfv_decrypt(vector, FIRST(found), FIRST(held * DEGREE)));
    for (int i = 0; rank == 0 && i < held * DEGREE; i++)
        EXPECT((found[i] - in_the_clear(operation, length, i)) % modulus == 0 &&
               llabs(found[i]) <= modulus / 2);
    EMPICH_Bfv_free(&vector);
}

/* Leaves a file LAYOUT-LENGTH-OPERATION for each result. */
static void work(EMPICH_Bfv owner, const char *layout, int length)
{
    EMPICH_Bfv worker = NULL;
    EMPICH_Bfv_vector a = NULL, b = NULL, result = NULL;
    MPI_Info info = info_of("layout", layout);
    OK(EMPICH_Bfv_init_from_file(MPI_COMM_WORLD, FIRST("parameters"), info, &worker));
    MPI_Info_free(&info);
    OK(EMPICH_Bfv_load_relin_keys(worker, FIRST("relin-keys")));
    OK(EMPICH_Bfv_load(worker, "a", &a));
    OK(EMPICH_Bfv_load(worker, "b", &b));
    int split = 0;
    OK(EMPICH_Bfv_length(a, NULL, &split));
    EXPECT(split == (strcmp(layout, "auto") == 0 ? length < ranks : strcmp(layout, "split") == 0));
    FAILS(EMPICH_Bfv_decrypt(a, found, 1), MPI_ERR_ARG, "no secret key");

    for (int operation = 0; operation < OPERATIONS; operation++) {
        char path[32];
        snprintf(path, sizeof path, "%s-%d-%d", layout, length, operation);
        OK(apply(operation, a, b, length, &result));
        OK(EMPICH_Bfv_save(result, path));
        EMPICH_Bfv_free(&result);
        check_file(owner, path, operation, length);
    }
    EMPICH_Bfv_free(&a);
    EMPICH_Bfv_free(&b);
    OK(EMPICH_Bfv_finalize(&worker));
}

static void operations(void)
{
    EMPICH_Bfv owner = make_owner(), symmetric = NULL;
    OK(EMPICH_Bfv_save_parameters(owner, FIRST("parameters")));
    OK(EMPICH_Bfv_save_secret_key(owner, FIRST("secret-key")));
    OK(EMPICH_Bfv_save_relin_keys(owner, FIRST("relin-keys")));
    OK(EMPICH_Bfv_init_from_file(MPI_COMM_WORLD, "parameters", MPI_INFO_NULL, &symmetric));
    OK(EMPICH_Bfv_load_secret_key(symmetric, FIRST("secret-key")));
    for (int length = 1; length <= MOST; length += MOST - 1) {
        EMPICH_Bfv_vector a = encrypt(owner, x, length), b = encrypt(symmetric, y, length);
        OK(EMPICH_Bfv_save(a, "a"));
        OK(EMPICH_Bfv_save(b, "b"));
        work(owner, "auto", length);
        work(owner, "whole", length);
        work(owner, "split", length);
        EMPICH_Bfv_free(&a);
        EMPICH_Bfv_free(&b);
    }
    OK(EMPICH_Bfv_finalize(&owner));
    OK(EMPICH_Bfv_finalize(&symmetric));
}

static void mistakes_in_contexts(void)
{
    EMPICH_Bfv bfv = NULL;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Info info = info_of("layout", "rows");
    FAILS(EMPICH_Bfv_init(world, 1, 20, info, &bfv), MPI_ERR_INFO_VALUE, "auto, whole, split");
    MPI_Info_free(&info);
    FAILS(EMPICH_Bfv_init(world, 99, 20, info, &bfv), MPI_ERR_ARG, "out of reach");
    FAILS(EMPICH_Bfv_init(world, 1, -1, info, &bfv), MPI_ERR_ARG, "bits");
    FAILS(EMPICH_Bfv_init(MPI_COMM_NULL, 1, 20, info, &bfv), MPI_ERR_COMM, "intracommunicator");
    FAILS(EMPICH_Bfv_init_custom(world, 8192, 5, (int[]){60, 60, 60, 60, 60}, 0, 20, info, &bfv),
          MPI_ERR_ARG, "below 128-bit security");
    FAILS(EMPICH_Bfv_init_from_file(world, "absent", info, &bfv), MPI_ERR_IO, "cannot open");
    FAILS(EMPICH_Bfv_keygen(bfv), MPI_ERR_ARG, "a handle is NULL");

    EMPICH_Bfv_vector vector = NULL;
    OK(EMPICH_Bfv_init(world, 1, 17, info, &bfv));
    FAILS(EMPICH_Bfv_encrypt(bfv, x, 1, &vector), MPI_ERR_ARG, "no public or secret key");
    FAILS(EMPICH_Bfv_save_relin_keys(bfv, "keys"), MPI_ERR_ARG, "no secret key");
    FAILS(EMPICH_Bfv_load_relin_keys(bfv, "absent"), MPI_ERR_IO, "cannot open");
    FAILS(EMPICH_Bfv_load_public_key(bfv, NULL), MPI_ERR_ARG, "'path' is NULL");
    FAILS(EMPICH_Bfv_load_secret_key(bfv, "."), MPI_ERR_IO, "not a regular file");
    OK(EMPICH_Bfv_keygen(bfv));
    FAILS(EMPICH_Bfv_keygen(bfv), MPI_ERR_ARG, "already");
    OK(EMPICH_Bfv_save_secret_key(bfv, "keys"));
    FAILS(EMPICH_Bfv_save_secret_key(bfv, "keys"), MPI_ERR_IO, "already exists");
    OK(EMPICH_Bfv_encrypt(bfv, (int64_t[]){1}, 1, &vector));
    FAILS(EMPICH_Bfv_save(vector, "keys"), MPI_ERR_IO, "seems to hold a key");
    OK(EMPICH_Bfv_finalize(&bfv));
    FAILS(EMPICH_Bfv_save(vector, "late"), MPI_ERR_ARG, "finalized");
    OK(EMPICH_Bfv_free(&vector));
}

static void mistakes_in_vectors(void)
{
    EMPICH_Bfv bfv = make_owner(), other = make_owner();
    EMPICH_Bfv_vector a = encrypt(bfv, x, 3), b = encrypt(bfv, y, 2), c = encrypt(other, y, 3);
    EMPICH_Bfv_vector result = a;
    FAILS(EMPICH_Bfv_add(a, b, &result), MPI_ERR_COUNT, "3 and 2 ciphertexts");
    EXPECT(result == NULL);
    FAILS(EMPICH_Bfv_multiply(a, c, &result), MPI_ERR_ARG, "different contexts");
    FAILS(EMPICH_Bfv_add(a, a, rank == ranks - 1 ? NULL : &result), MPI_ERR_ARG, "is NULL on rank");
    FAILS(EMPICH_Bfv_add_plain(a, y, 1, &result), MPI_ERR_COUNT, "fill 1 plaintexts");
    FAILS(EMPICH_Bfv_combine(a, weights, -1, &result), MPI_ERR_COUNT, "not -1");
    FAILS(EMPICH_Bfv_encrypt(bfv, x, 0, &result), MPI_ERR_COUNT, "at least one");
    FAILS(EMPICH_Bfv_encrypt(bfv, (int64_t[]){0, 32769}, 2, &result), MPI_ERR_ARG,
          "values[1] is not from -32768 to 32768");
    FAILS(EMPICH_Bfv_decrypt(a, found, 3 * DEGREE + 1), MPI_ERR_COUNT, "holds 12288 values");

    int before = 0, after = 0;
    OK(EMPICH_Bfv_noise_budget(a, &before));
    for (int i = 0; i < 3; i++) {
        OK(EMPICH_Bfv_multiply(a, a, &result));
        EMPICH_Bfv_free(&a);
        a = result;
    }
    OK(EMPICH_Bfv_noise_budget(a, &after));
    EXPECT(before > 40 && after == 0);
    found[0] = found[2 * DEGREE] = FIRST(1);
    FAILS(EMPICH_Bfv_decrypt(a, found, 3 * DEGREE), MPI_ERR_OTHER, "budget is spent");
    EXPECT(found[0] == 0 && found[2 * DEGREE] == 0);

    EMPICH_Bfv_writer writer = NULL;
    OK(EMPICH_Bfv_writer_open(bfv, "unfinished", &writer));
    FAILS(EMPICH_Bfv_writer_commit(&writer), MPI_ERR_IO, "nothing was written");
    OK(EMPICH_Bfv_writer_open(bfv, "unfinished", &writer));
    OK(EMPICH_Bfv_write(writer, b));
    OK(EMPICH_Bfv_writer_discard(&writer));
    EXPECT(access("unfinished", F_OK) != 0);
    EMPICH_Bfv_free(&a);
    EMPICH_Bfv_free(&b);
    EMPICH_Bfv_free(&c);
    OK(EMPICH_Bfv_finalize(&bfv));
    OK(EMPICH_Bfv_finalize(&other));
}

/* The vector forgets its gain. */
static void pass_through_a_file(EMPICH_Bfv bfv, EMPICH_Bfv_vector *vector)
{
    OK(EMPICH_Bfv_save(*vector, "doubled"));
    EMPICH_Bfv_free(vector);
    OK(EMPICH_Bfv_load(bfv, "doubled", vector));
}

/* Returns the number of doublings that the calls allowed. Each result is right, or an error. */
static int double_far(EMPICH_Bfv bfv, bool through_files)
{
    EMPICH_Bfv_vector a = NULL, doubled = NULL;
    int64_t expected = 1, value = 0;
    int steps = 0;
    OK(EMPICH_Bfv_encrypt(bfv, &expected, 1, &a));
    for (; steps < 70 && EMPICH_Bfv_add(a, a, &doubled) == MPI_SUCCESS; steps++) {
        EMPICH_Bfv_free(&a);
        a = doubled;
        if (through_files)
            pass_through_a_file(bfv, &a);
        expected = 2 * expected % 65537;
        if (EMPICH_Bfv_decrypt(a, &value, 1) == MPI_SUCCESS)
            EXPECT(rank > 0 || (value - expected) % 65537 == 0);
    }
    EMPICH_Bfv_free(&a);
    return steps;
}

/* With SEAL's primes of these sizes and no dither, doublings 54 to 62 decrypt to wrong values. */
static void noise_that_wraps(void)
{
    EMPICH_Bfv bfv = NULL;
    OK(EMPICH_Bfv_init_custom(MPI_COMM_WORLD, DEGREE, 2, (int[]){54, 55}, 65537, 0, MPI_INFO_NULL,
                              &bfv));
    OK(EMPICH_Bfv_keygen(bfv));
    EXPECT(double_far(bfv, true) == 70 && double_far(bfv, false) == 35);

    EMPICH_Bfv_vector steps[3] = {encrypt(bfv, x, 1)}, result = NULL;
    for (int i = 0; i < 2; i++)
        OK(EMPICH_Bfv_multiply_scalar(steps[i], -(1 << 13), &steps[i + 1]));
    const int64_t *factor = (int64_t[]){1 << 13};
    FAILS(EMPICH_Bfv_multiply_scalar(steps[2], *factor, &result), MPI_ERR_OTHER, "far beyond");
    FAILS(EMPICH_Bfv_multiply_plain(steps[2], factor, 1, &result), MPI_ERR_OTHER, "far beyond");
    FAILS(EMPICH_Bfv_combine(steps[2], factor, 1, &result), MPI_ERR_OTHER, "far beyond");
    for (int i = 0; i < 3; i++)
        EMPICH_Bfv_free(&steps[i]);
    OK(EMPICH_Bfv_finalize(&bfv));
}

/* Zeroes have whole numbers for noise, which SEAL's primes bring back near 0 at a gain of Q/t. The
 * factors are `values`, laid out over two ciphertexts. */
static void zeroes_stay_zeroes(int64_t plain_modulus, const int64_t *values)
{
    static const int64_t zeroes[2 * DEGREE];
    EMPICH_Bfv bfv = NULL;
    EMPICH_Bfv_vector a = NULL, product = NULL;
    OK(EMPICH_Bfv_init_custom(MPI_COMM_WORLD, DEGREE, 0, NULL, plain_modulus, 0, MPI_INFO_NULL,
                              &bfv));
    OK(EMPICH_Bfv_keygen(bfv));
    OK(EMPICH_Bfv_encrypt(bfv, zeroes, 2 * DEGREE, &a));
    int steps = 0, right = 0;
    for (; steps < 200; steps++) {
        if (EMPICH_Bfv_multiply_plain(a, values, 2 * DEGREE, &product) != MPI_SUCCESS)
            break;
        EMPICH_Bfv_free(&a);
        a = product;
        if (EMPICH_Bfv_decrypt(a, found, 2 * DEGREE) != MPI_SUCCESS)
            continue;
        EXPECT(rank > 0 || memcmp(found, zeroes, sizeof zeroes) == 0);
        right++;
    }
    EXPECT(right > 30 && right < steps && steps < 200);
    EMPICH_Bfv_free(&a);
    OK(EMPICH_Bfv_finalize(&bfv));
}

static void plaintexts_that_wrap_noise(void)
{
    static int64_t twos[2 * DEGREE], later_twos[2 * DEGREE], shifted[2 * DEGREE], root[2 * DEGREE];
    for (int i = 0; i < 2 * DEGREE; i++) {
        twos[i] = 2;
        later_twos[i] = 1 + i / DEGREE;
    }
    zeroes_stay_zeroes(65537, twos);
    zeroes_stay_zeroes(65537, later_twos);

    /* With no slots: 2X, and a square root of -2. */
    shifted[1] = shifted[DEGREE + 1] = 2;
    root[DEGREE / 4] = root[3 * DEGREE / 4] = 1;
    zeroes_stay_zeroes(256, shifted);
    zeroes_stay_zeroes(256, root);
}

/* A file does not say how far its noise has come. With SEAL's primes, undithered noise is small
 * again after about 55 doublings. */
static void noise_far_past_the_budget(void)
{
    static const int64_t zeroes[DEGREE];
    EMPICH_Bfv bfv = make_owner();
    EMPICH_Bfv_vector a = NULL, doubled = NULL;
    OK(EMPICH_Bfv_encrypt(bfv, zeroes, DEGREE, &a));
    for (int doublings = 1; doublings <= 80; doublings++) {
        OK(EMPICH_Bfv_add(a, a, &doubled));
        EMPICH_Bfv_free(&a);
        a = doubled;
        pass_through_a_file(bfv, &a);
        if (doublings <= 45) {
            OK(EMPICH_Bfv_decrypt(a, found, DEGREE));
            EXPECT(rank > 0 || memcmp(found, zeroes, sizeof zeroes) == 0);
        } else if (doublings >= 52) {
            FAILS(EMPICH_Bfv_decrypt(a, found, DEGREE), MPI_ERR_OTHER, "budget is spent");
        }
    }
    EMPICH_Bfv_free(&a);
    OK(EMPICH_Bfv_finalize(&bfv));
}

static void mistakes(void)
{
    mistakes_in_contexts();
    mistakes_in_vectors();
    noise_that_wraps();
    plaintexts_that_wrap_noise();
    noise_far_past_the_budget();
}

int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    RUN_CASE(operations);
    RUN_CASE(mistakes);
    if (rank == 0)
        puts("done");
    MPI_Finalize();
}
