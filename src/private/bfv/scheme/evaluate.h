/* What a worker does, with no secret.
 *
 * Ciphertexts and the relin key are this rank's parts (partition.h), and plaintexts are whole. The
 * result may be one of the operands, except in em_bfv_weighted_sum. Its bits do not depend on the
 * number of ranks.
 *
 * Those that return a code are collective over the context's team, and return 0 or what its
 * alltoall returned. With no team they cannot fail. */
#ifndef EM_PRIVATE_BFV_SCHEME_EVALUATE_H
#define EM_PRIVATE_BFV_SCHEME_EVALUATE_H

#include "private/bfv/scheme/context.h"

void em_bfv_add(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *b);
void em_bfv_subtract(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *b);
void em_bfv_add_plain(em_bfv *bfv, uint64_t *result, const uint64_t *a, const uint64_t *plaintext);

/* A scalar counts modulo t, and acts on every slot. */
void em_bfv_add_scalar(em_bfv *bfv, uint64_t *result, const uint64_t *a, int64_t scalar);
void em_bfv_multiply_scalar(em_bfv *bfv, uint64_t *result, const uint64_t *a, int64_t scalar);

/* The sum of terms[i] times weights[i]. Terms of weight 0 cost nothing, and `count` may be 0. */
void em_bfv_weighted_sum(em_bfv *bfv, uint64_t *result, const uint64_t *const *terms,
                         const int64_t *weights, size_t count);

/* Brings back the primes after the first `present`, whose rows are 0. The budget stays as it is.
 * Returns their product, by which the ciphertext has been multiplied. */
double em_bfv_restore_primes(em_bfv *bfv, uint64_t *ciphertext, size_t present);

/* The Euclidean norm, which is what a plaintext multiplies noise by. */
double em_bfv_plaintext_norm(const em_bfv *bfv, const uint64_t *plaintext);

/* `norm` is the plaintext's. */
EM_MUST_CHECK int em_bfv_multiply_plain(em_bfv *bfv, uint64_t *result, const uint64_t *a,
                                        const uint64_t *plaintext, double norm);

/* These two relinearise, so the parameters need two primes or more. A square has the bits of the
 * product, and takes less time. */
EM_MUST_CHECK int em_bfv_multiply(em_bfv *bfv, uint64_t *result, const uint64_t *a,
                                  const uint64_t *b, const uint64_t *relin_key);
EM_MUST_CHECK int em_bfv_square(em_bfv *bfv, uint64_t *result, const uint64_t *a,
                                const uint64_t *relin_key);

#endif
