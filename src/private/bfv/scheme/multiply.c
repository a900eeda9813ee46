/* The products of evaluate.h. Conversions work on this rank's columns, and transforms on its rows.
 */
#include <string.h>

#include "private/bfv/scheme/evaluate.h"
#include "private/bfv/scheme/state.h"

/* The first of the context's rows is for a result, and the others for transformed factors. */
static uint64_t *factor_row(em_bfv *bfv, size_t i)
{
    return bfv->rows + (1 + i) * bfv->n;
}

static size_t part_words(const em_bfv *bfv, size_t rows)
{
    return rows * bfv->repartition.columns.count;
}

static uint64_t *wide_polynomial(em_bfv *bfv, size_t i)
{
    return bfv->wide + part_words(bfv, i * bfv->product_rows);
}

static void convert(em_bfv *bfv, const em_conversion *conversion, uint64_t *out,
                    const uint64_t *from, const uint64_t *to, const uint64_t *plus)
{
    em_convert(conversion, out,
               (em_conversion_input){from, to, plus, part_words(bfv, 1), bfv->tile});
}

static size_t ranks(const em_bfv *bfv)
{
    return bfv->repartition.team.place.ranks;
}

/* The modulus of this rank's row in a round, or NULL if it gets none. */
static em_modulus *own_modulus(em_bfv *bfv, em_round round)
{
    size_t row = em_own_row(&bfv->repartition, round);
    return row < round.rows ? &bfv->moduli[row] : NULL;
}

static void fetch_transformed(em_bfv *bfv, uint64_t *out, const uint64_t *matrix, em_round round)
{
    const uint64_t *row = em_columns_to_rows(&bfv->repartition, out, matrix, round);
    em_modulus *modulus = own_modulus(bfv, round);
    if (modulus)
        em_row_forward(modulus, out, row, modulus->bits);
}

/* Sums products of transformed rows, and puts the coefficients in a round of `matrix`. */
static void deliver_sum(em_bfv *bfv, em_modulus *modulus, uint64_t *matrix, em_round round,
                        em_terms terms)
{
    if (modulus) {
        uint64_t *row = em_place_of_row(&bfv->repartition, matrix, bfv->rows, round);
        em_row_sum(modulus, row, terms, modulus->bits, bfv->n);
        em_row_inverse(modulus, row);
    }
    em_rows_to_columns(&bfv->repartition, matrix, bfv->rows, round);
}

int em_bfv_multiply_plain(em_bfv *bfv, uint64_t *result, const uint64_t *a,
                          const uint64_t *plaintext)
{
    const uint64_t *plain = factor_row(bfv, 0), *cipher = factor_row(bfv, 1);
    convert(bfv, &bfv->lift, bfv->wide, plaintext + bfv->repartition.columns.first, NULL, NULL);
    for (em_round round = {0, bfv->k}; round.first < round.rows; round.first += ranks(bfv)) {
        fetch_transformed(bfv, factor_row(bfv, 0), bfv->wide, round);
        for (size_t i = 0; i < 2; i++) {
            size_t at = part_words(bfv, i * bfv->k);
            fetch_transformed(bfv, factor_row(bfv, 1), a + at, round);
            deliver_sum(bfv, own_modulus(bfv, round), result + at, round,
                        (em_terms){1, &plain, .others = &cipher});
        }
    }
    return bfv->repartition.failure;
}

/* Leaves a0 b0, a0 b1 + a1 b0 and a1 b1 in the first wide polynomials. `factors` is a0, a1, b0 and
 * b1, or only the first two for a square. */
static void tensor(em_bfv *bfv, const uint64_t *const *factors, size_t count)
{
    /* Rounds that lie within Q are read in place. Later ones need their rows of Q beside P's. */
    size_t k = bfv->k, in_place = k - k % ranks(bfv);
    for (size_t i = 0; i < count; i++) {
        uint64_t *wide = wide_polynomial(bfv, i);
        size_t at = part_words(bfv, in_place), words = part_words(bfv, k - in_place);
        if (words)
            memcpy(wide + at, factors[i] + at, words * sizeof *wide);
        convert(bfv, &bfv->extend, wide + part_words(bfv, k), factors[i], NULL, NULL);
    }

    const uint64_t *a[] = {factor_row(bfv, 0), factor_row(bfv, 1)};
    const uint64_t *b[] = {factor_row(bfv, count - 1), factor_row(bfv, count - 2)}; /* b1, b0 */
    const em_terms products[] = {
        {1, &a[0], .others = &b[1]}, {2, a, .others = b}, {1, &a[1], .others = &b[0]}};
    for (em_round round = {0, bfv->product_rows}; round.first < round.rows;
         round.first += ranks(bfv)) {
        for (size_t i = 0; i < count; i++)
            fetch_transformed(bfv, factor_row(bfv, i),
                              round.first < in_place ? factors[i] : wide_polynomial(bfv, i), round);
        for (size_t i = 0; i < 3; i++)
            deliver_sum(bfv, own_modulus(bfv, round), wide_polynomial(bfv, i), round, products[i]);
    }
}

/* Multiplies a wide polynomial by t/Q, and leaves the result in its rows of Q. */
static void rescale(em_bfv *bfv, uint64_t *in_q)
{
    uint64_t *in_p = in_q + part_words(bfv, bfv->k);
    convert(bfv, &bfv->rescale, in_p, in_q, in_p, NULL);
    convert(bfv, &bfv->contract, in_q, in_p, NULL, NULL);
}

/* Each row of `polynomial` is a digit, and multiplies one of the relin key's public keys. Leaves
 * their sum in `switched`: it decrypts to the polynomial times s^2, times the last prime. */
static void switch_key(em_bfv *bfv, const uint64_t *polynomial, const uint64_t *relin_key)
{
    size_t n = bfv->n, k = bfv->k, own_rows = em_bfv_rows_of(k + 1, bfv->repartition.team.place);
    const uint64_t *digits[EM_MAX_BASE], *transformed[EM_MAX_BASE], *key_rows[EM_MAX_BASE];
    for (size_t j = 0; j < k; j++) {
        digits[j] = em_columns_to_all(&bfv->repartition, bfv->digits + j * n, polynomial, j, k + 1);
        transformed[j] = factor_row(bfv, j);
    }
    for (em_round round = {0, k + 1}; round.first < round.rows; round.first += ranks(bfv)) {
        size_t row = em_own_row(&bfv->repartition, round);
        em_modulus *modulus = row < round.rows ? em_bfv_key_modulus(bfv, row) : NULL;
        for (size_t j = 0; j < k && modulus; j++)
            em_row_forward(modulus, factor_row(bfv, j), digits[j], bfv->moduli[j].bits);
        for (size_t i = 0; i < 2; i++) {
            for (size_t j = 0; j < k && modulus; j++)
                key_rows[j] = relin_key + ((2 * j + i) * own_rows + row / ranks(bfv)) * n;
            deliver_sum(bfv, modulus, bfv->switched + part_words(bfv, i * (k + 1)), round,
                        (em_terms){k, transformed, .others = key_rows});
        }
    }
}

static int multiply(em_bfv *bfv, uint64_t *result, const uint64_t *const *factors, size_t count,
                    const uint64_t *relin_key)
{
    size_t k = bfv->k;
    tensor(bfv, factors, count);
    for (size_t i = 0; i < 3; i++)
        rescale(bfv, wide_polynomial(bfv, i));
    switch_key(bfv, wide_polynomial(bfv, 2), relin_key);
    for (size_t i = 0; i < 2; i++) {
        const uint64_t *switched = bfv->switched + part_words(bfv, i * (k + 1));
        convert(bfv, &bfv->drop, result + part_words(bfv, i * k), switched + part_words(bfv, k),
                switched, wide_polynomial(bfv, i));
    }
    return bfv->repartition.failure;
}

int em_bfv_multiply(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *b,
                    const uint64_t *relin_key)
{
    size_t second = part_words(bfv, bfv->k);
    const uint64_t *factors[] = {a, a + second, b, b + second};
    return multiply(bfv, result, factors, 4, relin_key);
}

int em_bfv_square(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *relin_key)
{
    const uint64_t *factors[] = {a, a + part_words(bfv, bfv->k)};
    return multiply(bfv, result, factors, 2, relin_key);
}
