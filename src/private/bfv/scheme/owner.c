#include "private/bfv/scheme/owner.h"

#include <string.h>

#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/state.h"

#define NO_DIGIT SIZE_MAX
#define UNEVEN_BITS 9      /* more than even a single slow wave of noise varies from tile to tile */
#define READABLE_BUDGET 16 /* one conversion measures a budget up to this */

/* The secret rows. Polynomials follow them. */
enum { NOISE, SECOND_NOISE, TERNARY, WORK, SECOND_WORK, POLYNOMIALS };
_Static_assert(POLYNOMIALS == EM_BFV_SPARE_ROWS, "the context must reserve these rows");

static uint64_t *secret_row(em_bfv *bfv, size_t row)
{
    return bfv->secret_rows + row * bfv->n;
}

static void sample(em_bfv *bfv, const em_distribution *distribution, size_t row)
{
    em_sample(bfv->back_end->wide, distribution, secret_row(bfv, row), bfv->n);
}

static void transform_sample(em_bfv *bfv, em_modulus *modulus, uint64_t *out, size_t sampled)
{
    em_row_lift(modulus, out, secret_row(bfv, sampled), bfv->n);
    em_row_forward(modulus, out, out, modulus->bits);
}

static const uint64_t *lift_sample(em_bfv *bfv, const em_modulus *modulus, size_t sampled)
{
    em_row_lift(modulus, secret_row(bfv, WORK), secret_row(bfv, sampled), bfv->n);
    return secret_row(bfv, WORK);
}

/* `from`, `to` and `plus` are whole polynomials, and the last two may be NULL. */
static em_distances convert(em_bfv *bfv, const em_conversion *conversion, uint64_t *out,
                            const uint64_t *from, const uint64_t *to, const uint64_t *plus)
{
    return em_convert(conversion, out,
                      (em_conversion_input){from, to, plus, bfv->n, bfv->secret_tile});
}

void em_bfv_make_secret_key(em_bfv *bfv, uint64_t *secret_key)
{
    sample(bfv, &bfv->ternary, TERNARY);
    for (size_t row = 0; row < bfv->parameters.prime_count; row++)
        transform_sample(bfv, em_bfv_key_modulus(bfv, row), secret_key + row * bfv->n, TERNARY);
    em_bfv_wipe(bfv, POLYNOMIALS);
}

/* A public key is (e - a s, a). A digit's also has s^2 times the last prime, in the digit's row. */
void em_bfv_make_relin_digit(em_bfv *bfv, uint64_t *public_key, size_t digit,
                             const uint64_t *secret_key)
{
    size_t n = bfv->n, rows = bfv->parameters.prime_count;
    uint64_t *noise = secret_row(bfv, WORK), *product = secret_row(bfv, SECOND_WORK);
    sample(bfv, &bfv->noise, NOISE);
    for (size_t row = 0; row < rows; row++) {
        em_modulus *modulus = em_bfv_key_modulus(bfv, row);
        const uint64_t *s = secret_key + row * n;
        transform_sample(bfv, modulus, noise, NOISE);
        if (row == digit) {
            em_row_multiply(modulus, product, s, s, n);
            em_row_scale(modulus, product, product, modulus->bits,
                         bfv->switching.value % modulus->value, n);
            em_row_add(modulus, noise, noise, product, n);
        }
        em_row_multiply(modulus, product, public_key + (rows + row) * n, s, n);
        em_row_subtract(modulus, public_key + row * n, noise, product, n);
    }
    em_bfv_wipe(bfv, POLYNOMIALS);
}

void em_bfv_make_public_key(em_bfv *bfv, uint64_t *public_key, const uint64_t *secret_key)
{
    em_bfv_make_relin_digit(bfv, public_key, NO_DIGIT, secret_key);
}

/* One row of a ciphertext's second polynomial times the secret key. */
static uint64_t *mask_row(em_bfv *bfv, size_t row, const uint64_t *ciphertext,
                          const uint64_t *secret_key)
{
    em_modulus *modulus = &bfv->moduli[row];
    uint64_t *mask = secret_row(bfv, POLYNOMIALS + row);
    em_row_forward(modulus, mask, ciphertext + (bfv->k + row) * bfv->n, modulus->bits);
    em_row_multiply(modulus, mask, mask, secret_key + row * bfv->n, bfv->n);
    em_row_inverse(modulus, mask);
    return mask;
}

void em_bfv_encrypt_with_secret(em_bfv *bfv, uint64_t *ciphertext, const uint64_t *plaintext,
                                const uint64_t *secret_key)
{
    sample(bfv, &bfv->noise, NOISE);
    for (size_t row = 0; row < bfv->k; row++) {
        const em_modulus *modulus = &bfv->moduli[row];
        uint64_t *mask = mask_row(bfv, row, ciphertext, secret_key);
        em_row_subtract(modulus, mask, lift_sample(bfv, modulus, NOISE), mask, bfv->n);
    }
    convert(bfv, &bfv->embed, ciphertext, plaintext, NULL, secret_row(bfv, POLYNOMIALS));
    em_bfv_wipe(bfv, POLYNOMIALS + bfv->k);
}

/* Encrypts 0 under all primes. Dividing by the last then removes nearly all of the noise. */
void em_bfv_encrypt(em_bfv *bfv, uint64_t *ciphertext, const uint64_t *plaintext,
                    const uint64_t *public_key)
{
    size_t n = bfv->n, k = bfv->k, rows = bfv->parameters.prime_count;
    uint64_t *zero = secret_row(bfv, POLYNOMIALS), *u = secret_row(bfv, SECOND_WORK);
    sample(bfv, &bfv->noise, NOISE);
    sample(bfv, &bfv->noise, SECOND_NOISE);
    sample(bfv, &bfv->ternary, TERNARY);
    for (size_t row = 0; row < rows; row++) {
        em_modulus *modulus = em_bfv_key_modulus(bfv, row);
        transform_sample(bfv, modulus, u, TERNARY);
        for (size_t i = 0; i < 2; i++) {
            size_t at = (i * rows + row) * n;
            em_row_multiply(modulus, zero + at, public_key + at, u, n);
            em_row_inverse(modulus, zero + at);
            em_row_add(modulus, zero + at, zero + at, lift_sample(bfv, modulus, NOISE + i), n);
        }
    }
    if (rows > k) {
        const uint64_t *second = zero + rows * n;
        convert(bfv, &bfv->drop, zero, zero + k * n, zero, NULL);
        convert(bfv, &bfv->drop, ciphertext + k * n, second + k * n, second, NULL);
    } else {
        memcpy(ciphertext + n, zero + n, n * sizeof *zero);
    }
    convert(bfv, &bfv->embed, ciphertext, plaintext, NULL, zero);
    em_bfv_wipe(bfv, POLYNOMIALS + 2 * rows);
}

/* The plaintext times Q/t, with its noise. */
static const uint64_t *unmask(em_bfv *bfv, const uint64_t *ciphertext, const uint64_t *secret_key)
{
    for (size_t row = 0; row < bfv->k; row++) {
        uint64_t *mask = mask_row(bfv, row, ciphertext, secret_key);
        em_row_add(&bfv->moduli[row], mask, mask, ciphertext + row * bfv->n, bfv->n);
    }
    return secret_row(bfv, POLYNOMIALS);
}

/* How many times the largest distance can double and stay below 1/2. It has no branch, so that only
 * its result comes to light. */
static int budget_of(uint64_t distances)
{
    int budget = 0;
    for (int doublings = 1; doublings <= READABLE_BUDGET + 1; doublings++)
        budget += (distances - (1ULL << (EM_FRACTION_BITS - 1 - doublings))) >> 63;
    return budget;
}

int em_bfv_decrypt(em_bfv *bfv, uint64_t *plaintext, const uint64_t *ciphertext,
                   const uint64_t *secret_key, em_error *error)
{
    const uint64_t *scaled = unmask(bfv, ciphertext, secret_key);
    em_distances noise = convert(bfv, &bfv->extract, plaintext, scaled, NULL, NULL);
    em_bfv_wipe(bfv, POLYNOMIALS + bfv->k);

    /* Honest noise is about as large in every tile, and at most an eighth of it is 0. Damage to the
     * first polynomial shows in few tiles. Damage to the second is multiplied by the key, a third
     * of which is 0. The branches show only the outcome. */
    int budget = budget_of(noise.farthest_tile);
    bool uneven =
        (budget < READABLE_BUDGET) & (noise.nearest_tile < noise.farthest_tile >> UNEVEN_BITS);
    uneven |= (budget < EM_QUIET_BITS - UNEVEN_BITS) & (noise.quiet_columns > bfv->n / 4);
    if (!(uneven | (budget == 0)))
        return 0;
    memset(plaintext, 0, bfv->n * sizeof *plaintext);
    if (uneven)
        return em_fail(error, "the ciphertext is damaged: get another copy, or compute it again");
    return em_fail(error, "the ciphertext's noise budget is spent, or it is damaged or was made "
                          "for another key: check the key, or use parameters of greater depth");
}

/* Doubles the noise until a conversion can see it. */
int em_bfv_noise_budget(em_bfv *bfv, const uint64_t *ciphertext, const uint64_t *secret_key)
{
    const uint64_t *scaled = unmask(bfv, ciphertext, secret_key);
    int most = em_bfv_modulus_bits(&bfv->parameters, bfv->k) - 1, budget = 0;
    em_conversion measure = bfv->extract;
    measure.to.count = 0;
    for (; budget < most; budget += READABLE_BUDGET) {
        int rest = budget_of(convert(bfv, &measure, NULL, scaled, NULL, NULL).farthest_tile);
        if (rest <= READABLE_BUDGET) {
            budget += rest;
            break;
        }
        em_plan_doubling(&measure, READABLE_BUDGET);
    }
    em_bfv_wipe(bfv, POLYNOMIALS + bfv->k);
    return budget < most ? budget : most;
}
