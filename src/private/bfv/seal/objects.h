/* The bodies of SEAL's objects. Numbers are sizes in bytes, and <...> has a header of its own.
 *
 *   parameters   scheme 1, degree 8, count 8, <prime 8> for each, <plain modulus 8>
 *   secret key   id 32, words 8, scale 8, <array>
 *   ciphertext   id 32, transformed 1, polynomials 8, degree 8, primes 8, scale 8,
 *                correction 8 (from version 4), <array>, and <generator 1, seed 64> if seeded
 *   public key   a transformed ciphertext with all the primes
 *   relin keys   id 32, keys 8, digits 8, <public key> for each digit
 *   array        words 8, the words; a seeded ciphertext's holds only the first polynomial
 *
 * An id is a hash of the parameters, with as many primes as the object has. */
#ifndef EM_PRIVATE_BFV_SEAL_OBJECTS_H
#define EM_PRIVATE_BFV_SEAL_OBJECTS_H

#include "private/bfv/scheme/parameters.h"
#include "private/bfv/seal/header.h"
#include "private/bfv/seal/seed.h"

#define EM_SEAL_BFV 1
#define EM_SEAL_BLAKE2XB 1
#define EM_SEAL_SEED_BODY_BYTES (1 + sizeof(em_seal_seed))

/* SEAL 4.0 to 4.3 each load their own version and 3.x, but no other 4.x. So this suits them all. */
#define EM_SEAL_COMMON_VERSION ((em_seal_version){3, 7})

/* Files are written as the parameters' file was, so that the SEAL which wrote it can read them. */
typedef struct {
    em_bfv_parameters parameters;
    em_seal_version version;
    em_seal_compression compression;
} em_seal_format;

typedef struct {
    uint8_t bytes[32];
} em_seal_id;

/* Of a ciphertext or a public key. */
typedef struct {
    size_t primes;
    bool transformed, seeded;
} em_seal_shape;

em_seal_id em_seal_id_of(const em_bfv_parameters *parameters, size_t primes);

/* The sizes of bodies. */
uint64_t em_seal_parameters_bytes(size_t primes);
uint64_t em_seal_secret_key_bytes(const em_bfv_parameters *parameters);
uint64_t em_seal_pair_bytes(const em_bfv_parameters *parameters, em_seal_version version,
                            em_seal_shape shape);
uint64_t em_seal_relin_keys_bytes(const em_bfv_parameters *parameters, em_seal_version version,
                                  bool seeded);

static inline uint64_t em_seal_array_bytes(size_t words)
{
    return 8 * (1 + words);
}

/* The most that one ciphertext may take in a file. */
uint64_t em_seal_most_ciphertext_bytes(const em_bfv_parameters *parameters);

#endif
