/* The inside of a context, for this folder.
 *
 * Q is the product of the k primes of a ciphertext, and t the plain modulus. A product of two
 * ciphertexts needs more room, so it also has rows for primes of our own, whose product is P. */
#ifndef EM_PRIVATE_BFV_SCHEME_STATE_H
#define EM_PRIVATE_BFV_SCHEME_STATE_H

#include "crypto/residue.h"
#include "crypto/secret.h"
#include "private/bfv/ring/conversion.h"
#include "private/bfv/scheme/repartition.h"
#include "private/bfv/scheme/sample.h"

#define EM_BFV_SPARE_ROWS 5
#define EM_BFV_FACTORS 4 /* the polynomials of two ciphertexts */

struct em_bfv {
    em_bfv_parameters parameters;
    const em_back_end *back_end;
    size_t n, k;
    size_t product_rows;                /* of Q and P together */
    em_modulus moduli[2 * EM_MAX_BASE]; /* Q's, then P's */
    em_modulus switching, plain;        /* the last prime, and t */

    em_conversion extend;   /* from Q to P */
    em_conversion rescale;  /* from both to P, times t/Q */
    em_conversion contract; /* from P to Q */
    em_conversion drop;     /* from a key's primes to Q, over the last prime */
    em_conversion lift;     /* from t to Q */
    em_conversion embed;    /* the same, times Q/t */
    em_conversion extract;  /* from Q to t, times t/Q */
    em_distribution ternary, noise;

    em_repartition repartition;
    uint64_t *memory;   /* holds the moduli's tables, and the next five */
    uint64_t *tile;     /* for conversions */
    uint64_t *wide;     /* [EM_BFV_FACTORS][product_rows][columns] */
    uint64_t *switched; /* [2][k + 1][columns] */
    uint64_t *digits;   /* [k][n] */
    uint64_t *rows;     /* [k + EM_BFV_SPARE_ROWS][n] */

    uint64_t *secret_tile; /* in secret memory, followed by the next */
    uint64_t *secret_rows; /* [2 * prime_count + EM_BFV_SPARE_ROWS][n] */
};

/* The modulus of a key's row. */
static inline em_modulus *em_bfv_key_modulus(struct em_bfv *bfv, size_t row)
{
    return row < bfv->k ? &bfv->moduli[row] : &bfv->switching;
}

/* Wipes the secret tile, that many secret rows, the stack and the registers. */
static inline void em_bfv_wipe(struct em_bfv *bfv, size_t rows)
{
    const uint64_t *end = bfv->secret_rows + rows * bfv->n;
    em_wipe(bfv->secret_tile, (end - bfv->secret_tile) * sizeof *end);
    em_wipe_stack();
}

#endif
