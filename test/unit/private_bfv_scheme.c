/* BFV's keys and operations, against schoolbook arithmetic on the plaintexts. */
#include <math.h>

#include "../support/bfv_model.h"
#include "private/bfv/scheme/state.h"

static em_error error;

/* Each count is within seven standard deviations of what the density gives. */
static void check_distribution(const int64_t *samples, size_t count, double (*density)(int))
{
    size_t seen[2 * EM_LARGEST_SAMPLE + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        CHECK(llabs(samples[i]) <= EM_LARGEST_SAMPLE && density(samples[i]) > 0);
        seen[samples[i] + EM_LARGEST_SAMPLE]++;
    }
    for (int x = -EM_LARGEST_SAMPLE; x <= EM_LARGEST_SAMPLE; x++) {
        double expected = count * density(x);
        CHECK(fabs(seen[x + EM_LARGEST_SAMPLE] - expected) < 7 * sqrt(expected) + 7);
    }
}

static double ternary(int x)
{
    return abs(x) <= 1 ? 1.0 / 3 : 0;
}

static double gaussian(int x)
{
    return exp(-x * x / 20.48) / 8.0212;
}

static void test_sampling(const em_back_end *back_end)
{
    enum { SAMPLES = 1 << 18 };
    uint64_t *row = new_words(SAMPLES);
    em_distribution distribution = em_noise_distribution();
    em_sample(back_end->wide, &distribution, row, SAMPLES);
    check_distribution((int64_t *)row, SAMPLES, gaussian);
    distribution = em_ternary_distribution();
    em_sample(back_end->wide, &distribution, row, SAMPLES);
    check_distribution((int64_t *)row, SAMPLES, ternary);
    free_arrays();
}

static em_modulus modulus_of(const owner *o, size_t row)
{
    size_t count, n = o->parameters.degree;
    return em_modulus_of(em_back_ends(&count), o->parameters.primes[row], n, new_words(2 * n));
}

static int64_t *centred(uint64_t *row, size_t n, uint64_t q)
{
    for (size_t i = 0; i < n; i++)
        row[i] = em_mod_centre(row[i], q);
    return (int64_t *)row;
}

/* One row of c0 + c1 s, for a ciphertext. */
static void unmask(const owner *o, uint64_t *out, const uint64_t *ciphertext, size_t row)
{
    size_t n = o->parameters.degree, k = em_bfv_data_primes(&o->parameters);
    em_modulus modulus = modulus_of(o, row);
    em_row_forward(&modulus, out, ciphertext + (k + row) * n, modulus.bits);
    em_row_multiply(&modulus, out, out, o->secret_key + row * n, n);
    em_row_inverse(&modulus, out);
    em_row_add(&modulus, out, out, ciphertext + row * n, n);
}

/* Keys with no noise would decrypt as well, and protect nothing. */
static void test_keys_and_ciphertexts_have_noise(void)
{
    owner o = new_owner(PARAMETERS(4096, 2, 36, 36, 37));
    size_t n = o.parameters.degree;
    em_modulus modulus = modulus_of(&o, 2);
    uint64_t *row = new_words(n), *zero = memset(new_words(n), 0, n * sizeof *row);
    em_row_inverse(&modulus, memcpy(row, o.secret_key + 2 * n, n * sizeof *row));
    check_distribution(centred(row, n, modulus.value), n, ternary);

    const uint64_t *keys[] = {o.public_key, o.relin_key, o.relin_key + 6 * n};
    for (size_t i = 0; i < COUNT(keys); i++) {
        em_row_multiply(&modulus, row, keys[i] + 5 * n, o.secret_key + 2 * n, n);
        em_row_add(&modulus, row, row, keys[i] + 2 * n, n);
        em_row_inverse(&modulus, row);
        check_distribution(centred(row, n, modulus.value), n, gaussian);
    }
    uint64_t *ciphertext = encrypted(&o, zero);
    CHECK(!SAME_WORDS(ciphertext + 2 * n, encrypted(&o, zero) + 2 * n, n));
    em_bfv_encrypt_with_secret(o.bfv, ciphertext, zero, o.secret_key);
    unmask(&o, row, ciphertext, 0);
    check_distribution(centred(row, n, o.parameters.primes[0]), n, gaussian);
    free_owner(&o);

    /* With one prime nothing is divided away. So a public key of (0, 0) shows both noises, and one
     * of (1000, 0) shows the ternary polynomial. */
    o = new_owner(PARAMETERS(2048, 2, 54));
    n = o.parameters.degree;
    zero = memset(new_words(n), 0, n * sizeof *zero);
    memset(o.public_key, 0, 2 * n * sizeof *zero);
    ciphertext = encrypted(&o, zero);
    CHECK(!SAME_WORDS(ciphertext, ciphertext + n, n));
    check_distribution(centred(ciphertext, 2 * n, o.parameters.primes[0]), 2 * n, gaussian);
    for (size_t i = 0; i < n; i++)
        o.public_key[i] = 1000;
    int64_t *thousands = centred(encrypted(&o, zero), n, o.parameters.primes[0]);
    for (size_t i = 0; i < n; i++)
        thousands[i] = llround(thousands[i] / 1000.0);
    check_distribution(thousands, n, ternary);
    free_owner(&o);
}

static bool is_wiped(const em_bfv *bfv)
{
    size_t rows = 2 * bfv->parameters.prime_count + EM_BFV_SPARE_ROWS;
    for (const uint64_t *word = bfv->secret_tile; word < bfv->secret_rows + rows * bfv->n; word++)
        if (*word)
            return false;
    return true;
}

static void test_nothing_is_left_behind(void)
{
    owner o = new_owner(PARAMETERS(4096, -17, 36, 36, 37));
    CHECK(is_wiped(o.bfv));
    uint64_t *plaintext = new_plaintext(&o), *ciphertext = encrypted(&o, plaintext);
    CHECK(is_wiped(o.bfv));
    em_bfv_encrypt_with_secret(o.bfv, ciphertext, plaintext, o.secret_key);
    CHECK(is_wiped(o.bfv));
    CHECK(em_bfv_noise_budget(o.bfv, ciphertext, o.secret_key) > 0 && is_wiped(o.bfv));
    CHECK(em_bfv_decrypt(o.bfv, plaintext, ciphertext, o.secret_key, &error) == 0 &&
          is_wiped(o.bfv));
    em_bfv_decode(o.bfv, (int64_t *)ciphertext, 1, plaintext, false);
    CHECK(is_wiped(o.bfv));
    em_bfv_make_secret_key(o.bfv, o.secret_key);
    CHECK(is_wiped(o.bfv));
    o.bfv->secret_rows[5] = 1; /* the control */
    CHECK(!is_wiped(o.bfv));
    free_owner(&o);
}

static bool decrypts_to(const owner *o, const uint64_t *ciphertext, const uint64_t *expected)
{
    uint64_t *plaintext = new_words(o->parameters.degree);
    return em_bfv_decrypt(o->bfv, plaintext, ciphertext, o->secret_key, &error) == 0 &&
           SAME_WORDS(plaintext, expected, o->parameters.degree);
}

/* Multiplies by a polynomial with few terms. */
static uint64_t *schoolbook(const owner *o, const uint64_t *sparse, const uint64_t *b)
{
    uint64_t n = o->parameters.degree, t = o->parameters.plain_modulus;
    uint64_t *product = memset(new_words(n), 0, n * sizeof *product);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n && sparse[i]; j++) {
            uint64_t term = em_mod_multiply(sparse[i], b[j], t), *sum = &product[(i + j) % n];
            *sum = (*sum + (i + j < n ? term : t - term)) % t;
        }
    return product;
}

static void test_weighted_sum(const owner *o, uint64_t *const plain[2], uint64_t *const cipher[2])
{
    enum { TERMS = 100 };
    uint64_t n = o->parameters.degree, t = o->parameters.plain_modulus, total[2] = {0};
    uint64_t *sum = new_words(em_bfv_ciphertext_words(&o->parameters)), *expected = new_words(n);
    const uint64_t *terms[TERMS];
    int64_t weights[TERMS];
    for (size_t i = 0; i < TERMS; i++) {
        terms[i] = cipher[i % 2];
        weights[i] = (int64_t)(any_word() % 7) - 3 + (int64_t)t * ((int)i % 3 - 1);
        total[i % 2] = (total[i % 2] + em_mod_signed(weights[i], t)) % t;
    }
    for (size_t i = 0; i < n; i++)
        expected[i] =
            ((em_two_words)total[0] * plain[0][i] + (em_two_words)total[1] * plain[1][i]) % t;
    em_bfv_weighted_sum(o->bfv, sum, terms, weights, TERMS);
    CHECK(decrypts_to(o, sum, expected));
    em_bfv_weighted_sum(o->bfv, sum, terms, weights, 0);
    CHECK(decrypts_to(o, sum, memset(expected, 0, n * sizeof *expected)));
}

static void test_operations(em_bfv_parameters parameters)
{
    owner o = new_owner(parameters);
    uint64_t n = parameters.degree, t = parameters.plain_modulus;
    uint64_t *x = new_plaintext(&o), *y = new_plaintext(&o), *z = new_words(n);
    for (size_t i = 0; i < n; i++)
        x[i] = i % (n / 8 - 1) ? 0 : x[i];
    uint64_t *a = encrypted(&o, x), *b = encrypted(&o, y), *c = encrypted(&o, x);
    CHECK(decrypts_to(&o, a, x) && decrypts_to(&o, b, y));
    em_bfv_encrypt_with_secret(o.bfv, c, y, o.secret_key);
    CHECK(decrypts_to(&o, c, y));

    for (size_t i = 0; i < n; i++)
        z[i] = (x[i] + y[i]) % t;
    em_bfv_add(o.bfv, c, a, c);
    CHECK(decrypts_to(&o, c, z));
    em_bfv_subtract(o.bfv, c, c, b);
    CHECK(decrypts_to(&o, c, x));
    em_bfv_add_plain(o.bfv, c, a, y);
    CHECK(decrypts_to(&o, c, z));
    for (size_t i = 0; i < n; i++)
        z[i] = em_mod_multiply(t - z[i], 3, t);
    z[0] = (z[0] + em_mod_signed(INT64_MIN, t)) % t;
    em_bfv_multiply_scalar(o.bfv, c, c, -3);
    em_bfv_add_scalar(o.bfv, c, c, INT64_MIN);
    CHECK(decrypts_to(&o, c, z));
    test_weighted_sum(&o, (uint64_t *[]){x, y}, (uint64_t *[]){a, b});

    z = schoolbook(&o, x, y);
    CHECK(em_bfv_multiply_plain(o.bfv, c, a, y, em_bfv_plaintext_norm(o.bfv, y)) == 0 &&
          decrypts_to(&o, c, z));
    if (parameters.prime_count > 1) {
        CHECK(em_bfv_multiply(o.bfv, b, a, b, o.relin_key) == 0 && decrypts_to(&o, b, z));
        CHECK(em_bfv_multiply(o.bfv, c, a, a, o.relin_key) == 0);
        CHECK(em_bfv_square(o.bfv, a, a, o.relin_key) == 0);
        CHECK(SAME_WORDS(a, c, em_bfv_ciphertext_words(&parameters)));
        CHECK(decrypts_to(&o, a, schoolbook(&o, x, x)));
    }
    free_owner(&o);
}

/* Putting X^3 for X rotates each half of the slots, and X^-1 swaps the halves, as in SEAL. */
static void test_slots(int plain_bits)
{
    enum { N = 4096 };
    static int64_t values[N], slots[N];
    static uint64_t plaintext[N], moved[N];
    em_bfv_parameters parameters = PARAMETERS(N, -plain_bits, 36, 36, 37);
    uint64_t t = parameters.plain_modulus;
    em_bfv *bfv = new_context(&parameters, NULL);
    for (size_t i = 0; i < N - 5; i++)
        values[i] = i == 1 ? INT64_MIN : i == 2 ? INT64_MAX : (int64_t)any_word();
    em_bfv_encode(bfv, plaintext, values, N - 5);
    em_bfv_decode(bfv, slots, N, plaintext, true);
    for (size_t i = 0; i < N; i++)
        CHECK(em_mod_signed(slots[i], t) == em_mod_signed(values[i], t) &&
              (uint64_t)llabs(slots[i]) <= t / 2);

    for (int swap = 0; swap < 2; swap++) {
        for (size_t i = 0; i < N; i++) {
            size_t power = i * (swap ? 2 * N - 1 : 3) % (2 * N);
            moved[power % N] = power < N ? plaintext[i] : em_mod_negate(plaintext[i], t);
        }
        em_bfv_decode(bfv, slots, N, moved, false);
        for (size_t i = 0; i < N; i++) {
            size_t from = swap ? i ^ N / 2 : (i & N / 2) | (i + 1) % (N / 2);
            CHECK((uint64_t)slots[i] == em_mod_signed(values[from], t));
        }
    }
    em_bfv_destroy(bfv);
}

/* Puts noise of a known size in a ciphertext that has no other. */
static void test_noise_budget(void)
{
    owner o = new_owner(PARAMETERS(8192, 2, 60, 40, 50, 60));
    size_t n = o.parameters.degree, words = em_bfv_ciphertext_words(&o.parameters);
    uint64_t *ciphertext = memset(new_words(words), 0, words * sizeof *ciphertext);
    uint64_t *zero = memset(new_words(n), 0, n * sizeof *zero);
    CHECK(em_bfv_noise_budget(o.bfv, ciphertext, o.secret_key) == 149);
    BIGNUM *noise = BN_new();
    for (int budget = 0; budget < 145; budget += budget < 35 ? 1 : 27) {
        /* t times this is 3/8 Q over 2^budget. */
        big_product(noise, o.parameters.primes, 3);
        CHECK(BN_mul_word(noise, 3) && BN_rshift(noise, noise, 4 + budget));
        BN_set_negative(noise, budget % 2);
        memset(ciphertext, 0, words * sizeof *ciphertext);
        for (size_t i = 13; i < 3 * n; i += 128)
            ciphertext[i] = big_residue(noise, o.parameters.primes[i / n]);
        CHECK(em_bfv_noise_budget(o.bfv, ciphertext, o.secret_key) == budget);
        CHECK(decrypts_to(&o, ciphertext, zero) == (budget > 12)); /* it looks like damage */
        for (size_t i = 0; i < 3 * n; i++)
            ciphertext[i] = ciphertext[i / n * n + 13];
        CHECK(decrypts_to(&o, ciphertext, zero) == (budget > 0));
    }
    BN_free(noise);
    free_owner(&o);
}

/* Half of these leave some budget, and change the plaintext. What each adds to the noise depends
 * only on the parameters, so this does not fail by chance. */
static void test_flipped_bits(void)
{
    owner o = new_owner(PARAMETERS(4096, -17, 36, 36, 37));
    uint64_t *plaintext = new_plaintext(&o), *ciphertext = encrypted(&o, plaintext);
    for (size_t bit = 0; bit < 30; bit++) {
        uint64_t *word = &ciphertext[bit % 4 * 4096 + any_word() % 4096], before = *word;
        *word = (before + (1ULL << bit)) % o.parameters.primes[bit % 2];
        CHECK(!decrypts_to(&o, ciphertext, plaintext) && strstr(error.text, "damaged: get"));
        error.text[0] = 0;
        *word = before;
    }
    CHECK(decrypts_to(&o, ciphertext, plaintext));
    free_owner(&o);
}

/* A preset lasts for its depth. Beyond it, each result is right or an error. */
static void test_depth(int depth, int plain_bits, size_t degree)
{
    em_bfv_parameters parameters;
    CHECK(em_bfv_parameters_for_depth(&parameters, depth, 0, plain_bits, &error) == 0);
    CHECK(parameters.degree == degree && em_bfv_depth(&parameters) == depth);
    owner o = new_owner(parameters);
    uint64_t *plaintext = new_plaintext(&o), *ciphertext = encrypted(&o, plaintext);
    int64_t *slots = (int64_t *)new_words(degree);
    em_bfv_decode(o.bfv, slots, degree, plaintext, false);
    int reached = -1;
    for (; em_bfv_noise_budget(o.bfv, ciphertext, o.secret_key) > 0; reached++) {
        CHECK(decrypts_to(&o, ciphertext, plaintext));
        CHECK(em_bfv_square(o.bfv, ciphertext, ciphertext, o.relin_key) == 0);
        for (size_t i = 0; i < degree; i++)
            slots[i] = em_mod_multiply(slots[i], slots[i], parameters.plain_modulus);
        em_bfv_encode(o.bfv, plaintext, slots, degree);
    }
    CHECK(reached >= depth && reached <= depth + 2);
    CHECK(em_bfv_decrypt(o.bfv, plaintext, ciphertext, o.secret_key, &error) != 0);
    CHECK(strstr(error.text, "spent"));
    for (size_t i = 0; i < degree; i++)
        CHECK(plaintext[i] == 0);

    ciphertext = encrypted(&o, plaintext);
    em_bfv_make_secret_key(o.bfv, o.secret_key);
    CHECK(!decrypts_to(&o, ciphertext, plaintext) && strstr(error.text, "another key"));
    free_owner(&o);
}

int main(void)
{
    test_keys_and_ciphertexts_have_noise();
    test_nothing_is_left_behind();
    test_slots(17);
    test_slots(60);
    test_noise_budget();
    test_flipped_bits();
    test_depth(1, 17, 4096);
    test_depth(4, 20, 8192);
    test_depth(6, 40, 16384);
    test_depth(9, 60, 32768);
    test_operations(PARAMETERS(2048, 256, 54));
    test_operations(PARAMETERS(4096, 2, 20, 21, 22, 23, 23));
    test_operations(PARAMETERS(8192, -60, 60, 49, 49, 60));
    test_operations(PARAMETERS(8192, 1LL << 45, 40, 50, 40, 30, 50));
    test_operations(PARAMETERS(16384, -20, 50, 50, 50, 50, 50, 50, 50, 50));
    test_operations(
        PARAMETERS(16384, 3, 24, 24, 24, 24, 24, 24, 24, 24, 25, 25, 25, 25, 25, 25, 25, 25, 25));
    size_t count;
    const em_back_end *back_ends = em_back_ends(&count);
    for (size_t i = 0; i < count; i++) {
        use_kernels(&back_ends[i]);
        test_sampling(&back_ends[i]);
        test_operations(PARAMETERS(4096, -17, 36, 36, 37));
    }
    return 0;
}
