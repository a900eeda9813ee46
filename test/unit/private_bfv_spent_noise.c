/* Chains of sums and plain factors, far past the noise budget, with no count of their gain. */
#include "../support/bfv_model.h"
#include "private/bfv/scheme/state.h"

enum { N = 4096, STEPS = 160 };

typedef void step(const owner *o, uint64_t *ciphertext);

/* For controls: a sum with no dither. */
static void add_bare(const owner *o, uint64_t *x, const uint64_t *y)
{
    size_t n = o->bfv->n;
    for (size_t row = 0; row < 2 * o->bfv->k; row++)
        em_row_add(&o->bfv->moduli[row % o->bfv->k], x + row * n, x + row * n, y + row * n, n);
}

static void double_bare(const owner *o, uint64_t *x)
{
    add_bare(o, x, x);
}

static void add(const owner *o, uint64_t *x)
{
    em_bfv_add(o->bfv, x, x, x);
}

static void subtract_the_negative(const owner *o, uint64_t *x)
{
    static uint64_t negative[4 * N];
    em_bfv_multiply_scalar(o->bfv, negative, x, -1);
    em_bfv_subtract(o->bfv, x, x, negative);
}

static void sum_one_by_one(const owner *o, uint64_t *x)
{
    static uint64_t term[4 * N];
    memcpy(term, x, sizeof term);
    for (int i = 1; i < 128; i++)
        em_bfv_add(o->bfv, x, x, term);
}

static void scale_beyond_a_prime(const owner *o, uint64_t *x)
{
    em_bfv_multiply_scalar(o->bfv, x, x, 1LL << 30);
}

/* One row of a ciphertext of zeroes is a ciphertext of zeroes under that prime. */
static void restore_a_prime(const owner *o, uint64_t *x)
{
    memset(x + N, 0, N * sizeof *x);
    memset(x + 3 * N, 0, N * sizeof *x);
    CHECK(em_bfv_restore_primes(o->bfv, x, 1) == (double)o->parameters.primes[1]);
}

static void scale(const owner *o, uint64_t *x)
{
    em_bfv_multiply_scalar(o->bfv, x, x, -64);
}

static void sum_copies(const owner *o, uint64_t *x)
{
    static uint64_t copy[4 * N];
    memcpy(copy, x, sizeof copy);
    const uint64_t *terms[] = {copy, copy, copy, copy};
    em_bfv_weighted_sum(o->bfv, x, terms, (int64_t[]){1, 1, 1, 1}, 4);
}

static void multiply_by_2x(const owner *o, uint64_t *x)
{
    static const uint64_t factor[N] = {0, 2};
    CHECK(em_bfv_multiply_plain(o->bfv, x, x, factor, em_bfv_plaintext_norm(o->bfv, factor)) == 0);
}

static void multiply_by_a_root_of_minus_2(const owner *o, uint64_t *x)
{
    static const uint64_t factor[N] = {[N / 4] = 1, [3 * N / 4] = 1};
    CHECK(em_bfv_multiply_plain(o->bfv, x, x, factor, em_bfv_plaintext_norm(o->bfv, factor)) == 0);
}

/* Zeroes are the hardest case, as their noise is in small whole numbers. */
static int wrong_results(const owner *o, step *first, step *next)
{
    static const uint64_t zeroes[N];
    static uint64_t found[N];
    uint64_t *x = encrypted(o, zeroes);
    em_bfv_encrypt_with_secret(o->bfv, x, zeroes, o->secret_key);
    em_error error;
    int right = 0, wrong = 0;
    for (int i = 0; i < STEPS; i++) {
        (i ? next : first)(o, x);
        if (em_bfv_decrypt(o->bfv, found, x, o->secret_key, &error) == 0)
            ++*(SAME_WORDS(found, zeroes, N) ? &right : &wrong);
    }
    CHECK(right >= 4 && em_bfv_noise_budget(o->bfv, x, o->secret_key) == 0);
    return wrong;
}

/* A bias would add up, and cost a long sum several bits. */
static void test_a_long_sum_keeps_its_budget(void)
{
    enum { TERMS = 2048 };
    static const uint64_t zeroes[N];
    owner o = new_owner(PARAMETERS(N, 257, 36, 36, 37));
    uint64_t *sum = encrypted(&o, zeroes), *term = encrypted(&o, zeroes);
    uint64_t *bare = memcpy(new_words(4 * N), sum, 4 * N * sizeof *sum);
    for (int i = 0; i < TERMS; i++) {
        fill_uniform(&o.parameters, term, 2);
        em_bfv_encrypt_with_secret(o.bfv, term, zeroes, o.secret_key);
        em_bfv_add(o.bfv, sum, sum, term);
        add_bare(&o, bare, term);
    }
    CHECK(em_bfv_noise_budget(o.bfv, sum, o.secret_key) >=
          em_bfv_noise_budget(o.bfv, bare, o.secret_key) - 1);
    free_owner(&o);
}

/* Whether a ciphertext decrypts at all once it has been doubled about log2 Q times. */
static bool bare_noise_wraps_round(em_bfv_parameters parameters)
{
    owner o = new_owner(parameters);
    uint64_t *plaintext = new_plaintext(&o), *x = encrypted(&o, plaintext);
    int bits = em_bfv_modulus_bits(&parameters, em_bfv_data_primes(&parameters));
    bool decrypts = false;
    em_error error;
    for (int doublings = 1; doublings <= bits + 2; doublings++) {
        double_bare(&o, x);
        if (doublings >= bits - 2)
            decrypts |= em_bfv_decrypt(o.bfv, plaintext, x, o.secret_key, &error) == 0;
    }
    free_owner(&o);
    return decrypts;
}

/* Other libraries do not dither. */
static void test_a_presets_noise_does_not_wrap_round(void)
{
    em_bfv_parameters preset, seals;
    em_error error;
    CHECK(em_bfv_parameters_for_depth(&preset, 4, 257, 0, &error) == 0);
    CHECK(em_bfv_parameters_for_degree(&seals, preset.degree, 257, 0, &error) == 0);
    CHECK(!bare_noise_wraps_round(preset) && bare_noise_wraps_round(seals));
}

int main(void)
{
    step *const steps[] = {add,        subtract_the_negative, scale,
                           sum_copies, multiply_by_2x,        multiply_by_a_root_of_minus_2};
    const int64_t plain_moduli[] = {256, 65537};
    for (size_t i = 0; i < COUNT(plain_moduli); i++) {
        /* These are SEAL's primes. They lie just below powers of two. */
        owner o = new_owner(PARAMETERS(N, plain_moduli[i], 36, 36, 37));
        CHECK(wrong_results(&o, double_bare, double_bare) > 0);
        for (size_t j = 0; j < COUNT(steps); j++)
            CHECK(wrong_results(&o, steps[j], steps[j]) == 0);
        CHECK(wrong_results(&o, sum_one_by_one, add) == 0);
        CHECK(wrong_results(&o, restore_a_prime, add) == 0);
        free_owner(&o);
    }
    owner o = new_owner(PARAMETERS(N, -32, 60, 24, 25));
    CHECK(wrong_results(&o, scale_beyond_a_prime, add) == 0);
    free_owner(&o);
    test_a_presets_noise_does_not_wrap_round();
    test_a_long_sum_keeps_its_budget();
    return 0;
}
