/* However far sums and plain factors go past the noise budget, a result is right or an error. */
#include "../support/bfv_model.h"
#include "private/bfv/scheme/state.h"

enum { N = 4096, STEPS = 160 };

typedef void step(const owner *o, uint64_t *ciphertext);

/* For controls: a sum with no dither. */
static void add_bare(const owner *o, uint64_t *x, const uint64_t *y)
{
    for (size_t row = 0; row < 2 * o->bfv->k; row++)
        em_row_add(&o->bfv->moduli[row % o->bfv->k], x + row * N, x + row * N, y + row * N, N);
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
    CHECK(em_bfv_multiply_plain(o->bfv, x, x, factor) == 0);
}

static void multiply_by_a_root_of_minus_2(const owner *o, uint64_t *x)
{
    static const uint64_t factor[N] = {[N / 4] = 1, [3 * N / 4] = 1};
    CHECK(em_bfv_multiply_plain(o->bfv, x, x, factor) == 0);
}

/* Zeroes are the hardest case, as their noise is in small whole numbers. */
static int wrong_results(const owner *o, step *next)
{
    static const uint64_t zeroes[N];
    static uint64_t found[N];
    uint64_t *x = encrypted(o, zeroes);
    em_bfv_encrypt_with_secret(o->bfv, x, zeroes, o->secret_key);
    em_error error;
    int right = 0, wrong = 0;
    for (int i = 0; i < STEPS; i++) {
        next(o, x);
        if (em_bfv_decrypt(o->bfv, found, x, o->secret_key, &error) == 0)
            ++*(SAME_WORDS(found, zeroes, N) ? &right : &wrong);
    }
    CHECK(right >= 8 && em_bfv_noise_budget(o->bfv, x, o->secret_key) == 0);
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

int main(void)
{
    step *const steps[] = {add,        subtract_the_negative, scale,
                           sum_copies, multiply_by_2x,        multiply_by_a_root_of_minus_2};
    const int64_t plain_moduli[] = {256, 65537};
    for (size_t i = 0; i < COUNT(plain_moduli); i++) {
        /* These are SEAL's primes. They lie just below powers of two. */
        owner o = new_owner(PARAMETERS(N, plain_moduli[i], 36, 36, 37));
        CHECK(wrong_results(&o, double_bare) > 0);
        for (size_t j = 0; j < COUNT(steps); j++)
            CHECK(wrong_results(&o, steps[j]) == 0);
        free_owner(&o);
    }
    test_a_long_sum_keeps_its_budget();
    return 0;
}
