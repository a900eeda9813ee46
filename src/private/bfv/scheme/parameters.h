/* BFV's public parameters, with the conventions of Microsoft SEAL. */
#ifndef EM_PRIVATE_BFV_SCHEME_PARAMETERS_H
#define EM_PRIVATE_BFV_SCHEME_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define EM_BFV_MIN_DEGREE 1024
#define EM_BFV_MAX_DEGREE 32768
#define EM_BFV_MAX_PRIMES 64
#define EM_BFV_MAX_BITS 60 /* of a prime, and of the plain modulus */

typedef struct {
    size_t degree;          /* n: coefficients in a polynomial, and slots in a batch */
    uint64_t plain_modulus; /* t */
    size_t prime_count;
    uint64_t primes[EM_BFV_MAX_PRIMES]; /* the last of several is only for switching keys */
} em_bfv_parameters;

/* Refuses parameters that cannot work or are below 128-bit security. Any bytes may be passed. */
EM_MUST_CHECK int em_bfv_check_parameters(const em_bfv_parameters *parameters, em_error *error);

/* The next four fill `parameters` and check them. A `plain_modulus` is taken as it is. If it is 0,
 * they pick the largest of `plain_bits` bits that allows batches. */

/* The largest primes of the given sizes. */
EM_MUST_CHECK int em_bfv_parameters_from_bits(em_bfv_parameters *parameters, size_t degree,
                                              const int *prime_bits, size_t prime_count,
                                              uint64_t plain_modulus, int plain_bits,
                                              em_error *error);

/* The same, but not just below powers of two. If the modulus is, then doubling a ciphertext far
 * past its budget with no dither (dither.h) makes the noise small again, under a wrong value. */
EM_MUST_CHECK int em_bfv_parameters_custom(em_bfv_parameters *parameters, size_t degree,
                                           const int *prime_bits, size_t prime_count,
                                           uint64_t plain_modulus, int plain_bits, em_error *error);

/* SEAL's default primes for a degree of 4096 or more. */
EM_MUST_CHECK int em_bfv_parameters_for_degree(em_bfv_parameters *parameters, size_t degree,
                                               uint64_t plain_modulus, int plain_bits,
                                               em_error *error);

/* The smallest degree that survives `depth` multiplications in a row, with primes of the sizes of
 * SEAL's defaults, picked as by em_bfv_parameters_custom. */
EM_MUST_CHECK int em_bfv_parameters_for_depth(em_bfv_parameters *parameters, int depth,
                                              uint64_t plain_modulus, int plain_bits,
                                              em_error *error);

/* The rest take parameters that have been checked. */

/* How many multiplications in a row a fresh ciphertext survives, by a cautious estimate. */
int em_bfv_depth(const em_bfv_parameters *parameters);

/* Whether plaintexts have slots: the plain modulus is a prime, and 1 modulo twice the degree. */
bool em_bfv_has_slots(const em_bfv_parameters *parameters);

/* The size of the product of the first `count` primes. */
int em_bfv_modulus_bits(const em_bfv_parameters *parameters, size_t count);

/* k: how many primes a ciphertext has. */
static inline size_t em_bfv_data_primes(const em_bfv_parameters *parameters)
{
    return parameters->prime_count > 1 ? parameters->prime_count - 1 : 1;
}

/* Keys, plaintexts and ciphertexts are arrays of words, laid out as SEAL lays them out. A row is n
 * words, each less than the row's prime. Whoever reads one from outside must check that.
 *
 *   plaintext     n coefficients, each less than t
 *   ciphertext    [2][k] rows of coefficients
 *   secret key    [prime_count] transformed rows
 *   public key    [2][prime_count] transformed rows
 *   relin key     [k][2][prime_count] transformed rows: k public keys; none if there is one prime
 */

static inline size_t em_bfv_ciphertext_words(const em_bfv_parameters *parameters)
{
    return 2 * em_bfv_data_primes(parameters) * parameters->degree;
}

static inline size_t em_bfv_secret_key_words(const em_bfv_parameters *parameters)
{
    return parameters->prime_count * parameters->degree;
}

static inline size_t em_bfv_public_key_words(const em_bfv_parameters *parameters)
{
    return 2 * em_bfv_secret_key_words(parameters);
}

static inline size_t em_bfv_relin_key_words(const em_bfv_parameters *parameters)
{
    return (parameters->prime_count - 1) * em_bfv_public_key_words(parameters);
}

#endif
