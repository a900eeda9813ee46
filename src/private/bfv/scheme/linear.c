/* The operations of evaluate.h that treat each column alone. */
#include <math.h>
#include <string.h>

#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/dither.h"
#include "private/bfv/scheme/evaluate.h"
#include "private/bfv/scheme/state.h"

#define TERMS_AT_ONCE (4 * EM_TERMS_AT_ONCE)

void em_bfv_add(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *b)
{
    size_t columns = bfv->repartition.columns.count;
    for (size_t row = 0, at = 0; row < 2 * bfv->k; row++, at += columns)
        em_row_add(&bfv->moduli[row % bfv->k], result + at, a + at, b + at, columns);
    em_bfv_dither(bfv, result, bfv->k, M_SQRT2);
}

void em_bfv_subtract(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *b)
{
    size_t columns = bfv->repartition.columns.count;
    for (size_t row = 0, at = 0; row < 2 * bfv->k; row++, at += columns)
        em_row_subtract(&bfv->moduli[row % bfv->k], result + at, a + at, b + at, columns);
    em_bfv_dither(bfv, result, bfv->k, M_SQRT2);
}

static void copy(uint64_t *to, const uint64_t *from, size_t words)
{
    if (to != from && words)
        memcpy(to, from, words * sizeof *to);
}

void em_bfv_add_plain(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *plaintext)
{
    em_bfv_columns columns = bfv->repartition.columns;
    size_t words = bfv->k * columns.count;
    em_convert(&bfv->embed, result,
               (em_conversion_input){plaintext + columns.first, NULL, a, columns.count, bfv->tile});
    copy(result + words, a + words, words);
}

void em_bfv_add_scalar(em_bfv *bfv, uint64_t *result, const uint64_t *a, int64_t scalar)
{
    em_bfv_columns columns = bfv->repartition.columns;
    copy(result, a, 2 * bfv->k * columns.count);
    if (columns.first > 0 || columns.count == 0)
        return;

    /* Only the constant coefficient changes. */
    uint64_t start[EM_COLUMN_STEP] = {em_mod_signed(scalar, bfv->plain.value)};
    em_convert(&bfv->embed, bfv->rows,
               (em_conversion_input){start, NULL, NULL, EM_COLUMN_STEP, bfv->tile});
    for (size_t row = 0; row < bfv->k; row++)
        em_row_add(&bfv->moduli[row], result + row * columns.count, result + row * columns.count,
                   bfv->rows + row * EM_COLUMN_STEP, EM_COLUMN_STEP);
}

void em_bfv_multiply_scalar(em_bfv *bfv, uint64_t *result, const uint64_t *a, int64_t scalar)
{
    em_bfv_weighted_sum(bfv, result, &a, &scalar, 1);
}

typedef struct {
    size_t count;
    const uint64_t *ciphertexts[TERMS_AT_ONCE];
    int64_t weights[TERMS_AT_ONCE];
} some_terms;

static void sum_terms(em_bfv *bfv, uint64_t *result, const some_terms *terms, bool add_to_result)
{
    size_t columns = bfv->repartition.columns.count;
    const uint64_t *rows[TERMS_AT_ONCE];
    uint64_t weights[TERMS_AT_ONCE];
    for (size_t row = 0, at = 0; row < 2 * bfv->k; row++, at += columns) {
        const em_modulus *modulus = &bfv->moduli[row % bfv->k];
        for (size_t i = 0; i < terms->count; i++) {
            rows[i] = terms->ciphertexts[i] + at;
            weights[i] = em_mod_signed(terms->weights[i], modulus->value);
        }
        em_terms sum = {terms->count, rows, .weights = weights,
                        .plus = add_to_result ? result + at : NULL};
        em_row_sum(modulus, result + at, sum, modulus->bits, columns);
    }
}

void em_bfv_weighted_sum(em_bfv *bfv, uint64_t *result, const uint64_t *const *terms,
                         const int64_t *weights, size_t count)
{
    uint64_t t = bfv->plain.value;
    size_t next = 0;
    double squares = 0;
    do {
        bool add_to_result = next > 0;
        some_terms some = {0};
        for (; next < count && some.count < TERMS_AT_ONCE; next++) {
            /* The weight nearest to 0 adds the least noise. */
            int64_t weight = em_mod_centre(em_mod_signed(weights[next], t), t);
            some.weights[some.count] = weight;
            some.ciphertexts[some.count] = terms[next];
            some.count += weight != 0;
            squares += (double)weight * (double)weight;
        }
        sum_terms(bfv, result, &some, add_to_result);
    } while (next < count);
    em_bfv_dither(bfv, result, bfv->k, sqrt(squares));
}

/* Multiplies by each missing prime. The message, the noise and the modulus all grow alike. */
double em_bfv_restore_primes(em_bfv *bfv, uint64_t *ciphertext, size_t present)
{
    size_t columns = bfv->repartition.columns.count;
    double product = 1;
    for (; present < bfv->k; present++) {
        uint64_t prime = bfv->moduli[present].value;
        for (size_t row = 0, at = 0; row < 2 * bfv->k; row++, at += columns) {
            const em_modulus *modulus = &bfv->moduli[row % bfv->k];
            if (row % bfv->k < present)
                em_row_scale(modulus, ciphertext + at, ciphertext + at, modulus->bits,
                             prime % modulus->value, columns);
        }
        em_bfv_dither(bfv, ciphertext, present + 1, (double)prime);
        product *= (double)prime;
    }
    return product;
}
