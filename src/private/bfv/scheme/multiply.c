/* The products of evaluate.h. Conversions work on this rank's columns, and transforms on its rows.
 */
#include <math.h>

#include "base/bytes.h"
#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/dither.h"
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

static uint64_t *switched_polynomial(em_bfv *bfv, size_t i)
{
    return bfv->switched + part_words(bfv, i * (bfv->k + 1));
}

static void convert(em_bfv *bfv, const em_conversion *conversion, uint64_t *out,
                    const uint64_t *from, const uint64_t *to, const uint64_t *plus)
{
    em_convert(conversion, out,
               (em_conversion_input){from, to, plus, part_words(bfv, 1), bfv->tile});
}

static em_band band_from(const em_bfv *bfv, size_t first, size_t rows, em_modulus *const *moduli)
{
    return (em_band){first, em_min_size(first + bfv->repartition.band_rows, rows), moduli};
}

/* Sums products of transformed rows, and gives the coefficients to a row of `result`. */
static void give_sum(em_bfv *bfv, em_terms terms, uint64_t *result, em_band band, size_t row)
{
    uint64_t *sum = em_place_of_row(&bfv->repartition, bfv->rows, result, row);
    if (row < band.end) {
        em_row_sum(band.moduli[row], sum, terms, band.moduli[row]->bits, bfv->n);
        em_row_inverse(band.moduli[row], sum);
    }
    bfv->repartition.route->give(&bfv->repartition, sum, result, band, row);
}

/* Products of polynomials. The terms of each result are factor rows, which hold the factors. */
typedef struct {
    size_t rows, factor_count, result_count;
    em_source factors[EM_BFV_FACTORS];
    uint64_t *results[EM_BFV_FACTORS - 1];
    em_terms terms[EM_BFV_FACTORS - 1];
} products;

static void multiply_row(em_bfv *bfv, const products *job, em_band band, size_t row)
{
    for (size_t i = 0; i < job->factor_count; i++) {
        uint64_t *factor = factor_row(bfv, i);
        const uint64_t *taken =
            bfv->repartition.route->take(&bfv->repartition, factor, job->factors[i], band, row);
        if (row < band.end)
            em_row_forward(band.moduli[row], factor, taken, band.moduli[row]->bits);
    }
    for (size_t i = 0; i < job->result_count; i++)
        give_sum(bfv, job->terms[i], job->results[i], band, row);
}

static void multiply_polynomials(em_bfv *bfv, const products *job)
{
    em_bfv_place place = bfv->repartition.team.place;
    em_modulus *moduli[2 * EM_MAX_BASE];
    for (size_t row = 0; row < job->rows; row++)
        moduli[row] = &bfv->moduli[row];
    for (em_band band = {0}; band.end < job->rows;) {
        band = band_from(bfv, band.end, job->rows, moduli);
        bfv->repartition.route->open(&bfv->repartition, job->factors, job->factor_count, band);
        for (size_t round = band.first; round < band.end; round += place.ranks)
            multiply_row(bfv, job, band, round + place.rank);
        bfv->repartition.route->close(&bfv->repartition, job->results, job->result_count, band);
    }
}

double em_bfv_plaintext_norm(const em_bfv *bfv, const uint64_t *plaintext)
{
    double squares = 0;
    for (size_t i = 0; i < bfv->n; i++) {
        double value = (double)em_mod_centre(plaintext[i], bfv->plain.value);
        squares += value * value;
    }
    return sqrt(squares);
}

int em_bfv_multiply_plain(em_bfv *bfv, uint64_t *result, const uint64_t *a,
                          const uint64_t *plaintext, double norm)
{
    size_t second = part_words(bfv, bfv->k);
    const uint64_t *cipher[] = {factor_row(bfv, 0), factor_row(bfv, 1)};
    const uint64_t *plain = factor_row(bfv, 2);
    const products job = {
        .rows = bfv->k,
        .factor_count = 3,
        .factors = {{NULL, a, bfv->k}, {NULL, a + second, bfv->k}, {NULL, bfv->wide, bfv->k}},
        .result_count = 2,
        .results = {result, result + second},
        .terms = {{1, &cipher[0], .others = &plain}, {1, &cipher[1], .others = &plain}}};
    convert(bfv, &bfv->lift, bfv->wide, plaintext + bfv->repartition.columns.first, NULL, NULL);
    multiply_polynomials(bfv, &job);
    em_bfv_dither(bfv, result, bfv->k, norm);
    return bfv->repartition.failure;
}

/* Leaves a0 b0, a0 b1 + a1 b0 and a1 b1 in the first wide polynomials. `factors` is a0, a1, b0 and
 * b1, or only the first two for a square. */
static void tensor(em_bfv *bfv, const uint64_t *const *factors, size_t count)
{
    const uint64_t *a[] = {factor_row(bfv, 0), factor_row(bfv, 1)};
    const uint64_t *b[] = {factor_row(bfv, count - 1), factor_row(bfv, count - 2)}; /* b1, b0 */
    products job = {
        .rows = bfv->product_rows,
        .factor_count = count,
        .result_count = 3,
        .results = {wide_polynomial(bfv, 0), wide_polynomial(bfv, 1), wide_polynomial(bfv, 2)},
        .terms = {{1, &a[0], .others = &b[1]}, {2, a, .others = b}, {1, &a[1], .others = &b[0]}}};
    for (size_t i = 0; i < count; i++) {
        uint64_t *wide = wide_polynomial(bfv, i);
        convert(bfv, &bfv->extend, wide + part_words(bfv, bfv->k), factors[i], NULL, NULL);
        job.factors[i] = (em_source){wide, factors[i], bfv->k};
    }
    multiply_polynomials(bfv, &job);
}

/* Multiplies a wide polynomial by t/Q, and leaves the result in its rows of Q. */
static void rescale(em_bfv *bfv, uint64_t *in_q)
{
    uint64_t *in_p = in_q + part_words(bfv, bfv->k);
    convert(bfv, &bfv->rescale, in_p, in_q, in_p, NULL);
    convert(bfv, &bfv->contract, in_q, in_p, NULL, NULL);
}

/* One row of what switch_key leaves. */
static void switch_row(em_bfv *bfv, const uint64_t *digits, const uint64_t *relin_key, em_band band,
                       size_t row)
{
    em_bfv_place place = bfv->repartition.team.place;
    size_t k = bfv->k, own_rows = em_bfv_rows_of(k + 1, place);
    const uint64_t *transformed[EM_MAX_BASE], *key_rows[EM_MAX_BASE];
    for (size_t j = 0; j < k && row < band.end; j++) {
        em_row_forward(band.moduli[row], factor_row(bfv, j), digits + j * bfv->n,
                       bfv->moduli[j].bits);
        transformed[j] = factor_row(bfv, j);
    }
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < k && row < band.end; j++)
            key_rows[j] = relin_key + ((2 * j + i) * own_rows + row / place.ranks) * bfv->n;
        give_sum(bfv, (em_terms){k, transformed, .others = key_rows}, switched_polynomial(bfv, i),
                 band, row);
    }
}

/* Each row of `polynomial` is a digit, and multiplies one of the relin key's public keys. Leaves
 * their sum in `switched`: it decrypts to the polynomial times s^2, times the last prime. */
static void switch_key(em_bfv *bfv, const uint64_t *polynomial, const uint64_t *relin_key)
{
    em_bfv_place place = bfv->repartition.team.place;
    size_t k = bfv->k;
    em_modulus *moduli[EM_MAX_BASE];
    for (size_t row = 0; row <= k; row++)
        moduli[row] = em_bfv_key_modulus(bfv, row);

    const uint64_t *digits = bfv->repartition.route->share(
        &bfv->repartition, bfv->digits, polynomial, (em_band){0, k, moduli}, k + 1);
    uint64_t *results[] = {switched_polynomial(bfv, 0), switched_polynomial(bfv, 1)};
    for (em_band band = {0}; band.end <= k;) {
        band = band_from(bfv, band.end, k + 1, moduli);
        for (size_t round = band.first; round < band.end; round += place.ranks)
            switch_row(bfv, digits, relin_key, band, round + place.rank);
        bfv->repartition.route->close(&bfv->repartition, results, 2, band);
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
        const uint64_t *switched = switched_polynomial(bfv, i);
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
