/* What a data owner does: keys, encryption and decryption. These take whole ciphertexts, whatever
 * the context's team, and do not communicate.
 *
 * No branch or index depends on a secret key, on randomness that must stay secret, or on a
 * plaintext. What is derived from them stays in secret memory, and is wiped on return. Keep the
 * secret key in em_secret_alloc memory too. */
#ifndef EM_PRIVATE_BFV_SCHEME_OWNER_H
#define EM_PRIVATE_BFV_SCHEME_OWNER_H

#include "private/bfv/scheme/context.h"

void em_bfv_make_secret_key(em_bfv *bfv, uint64_t *secret_key);

/* For the next three, the caller first fills the second polynomial of the result with fresh uniform
 * residues. So a file can hold their seed in their place. */
void em_bfv_make_public_key(em_bfv *bfv, uint64_t *public_key, const uint64_t *secret_key);

/* Makes public key number `digit` of the k in a relin key. */
void em_bfv_make_relin_digit(em_bfv *bfv, uint64_t *public_key, size_t digit,
                             const uint64_t *secret_key);

void em_bfv_encrypt_with_secret(em_bfv *bfv, uint64_t *ciphertext, const uint64_t *plaintext,
                                const uint64_t *secret_key);

void em_bfv_encrypt(em_bfv *bfv, uint64_t *ciphertext, const uint64_t *plaintext,
                    const uint64_t *public_key);

/* Fails, with `plaintext` zeroed, if the noise budget is spent. A wrong key looks the same. It also
 * fails if some coefficients have far more noise than the rest, as damage leaves them. It cannot
 * see that a ciphertext was multiplied by more than the modulus: see em_bfv_parameters_custom. */
EM_MUST_CHECK int em_bfv_decrypt(em_bfv *bfv, uint64_t *plaintext, const uint64_t *ciphertext,
                                 const uint64_t *secret_key, em_error *error);

/* How many times the noise can still double, or 0 if the budget is spent. Its time depends on its
 * result. */
int em_bfv_noise_budget(em_bfv *bfv, const uint64_t *ciphertext, const uint64_t *secret_key);

#endif
