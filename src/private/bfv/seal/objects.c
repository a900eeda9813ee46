#include "private/bfv/seal/objects.h"

#include <blake2.h>

em_seal_id em_seal_id_of(const em_bfv_parameters *parameters, size_t primes)
{
    uint64_t words[EM_BFV_MAX_PRIMES + 3] = {EM_SEAL_BFV, parameters->degree};
    memcpy(words + 2, parameters->primes, primes * sizeof *words);
    words[2 + primes] = parameters->plain_modulus;
    em_seal_id id;
    blake2b(id.bytes, words, NULL, sizeof id, (primes + 3) * sizeof *words, 0);
    return id;
}

uint64_t em_seal_parameters_bytes(size_t primes)
{
    return 1 + 2 * 8 + (primes + 1) * (EM_SEAL_HEADER_BYTES + 8);
}

uint64_t em_seal_secret_key_bytes(const em_bfv_parameters *parameters)
{
    return sizeof(em_seal_id) + 2 * sizeof(uint64_t) + EM_SEAL_HEADER_BYTES +
           em_seal_array_bytes(em_bfv_secret_key_words(parameters));
}

uint64_t em_seal_pair_bytes(const em_bfv_parameters *parameters, em_seal_version version,
                            em_seal_shape shape)
{
    size_t fields = version.major >= 4 ? 5 : 4, polynomials = shape.seeded ? 1 : 2;
    return sizeof(em_seal_id) + 1 + fields * 8 + EM_SEAL_HEADER_BYTES +
           em_seal_array_bytes(polynomials * shape.primes * parameters->degree) +
           (shape.seeded ? EM_SEAL_HEADER_BYTES + EM_SEAL_SEED_BODY_BYTES : 0);
}

uint64_t em_seal_relin_keys_bytes(const em_bfv_parameters *parameters, em_seal_version version,
                                  bool seeded)
{
    em_seal_shape shape = {.primes = parameters->prime_count, .seeded = seeded};
    uint64_t digit = EM_SEAL_HEADER_BYTES + em_seal_pair_bytes(parameters, version, shape);
    return sizeof(em_seal_id) + 2 * sizeof(uint64_t) + em_bfv_data_primes(parameters) * digit;
}

uint64_t em_seal_most_ciphertext_bytes(const em_bfv_parameters *parameters)
{
    em_seal_shape shape = {.primes = em_bfv_data_primes(parameters)};
    return em_seal_most_stored(em_seal_pair_bytes(parameters, (em_seal_version){4, 0}, shape));
}
