#include "private/bfv/seal/save.h"

static void put_id(em_seal_writer *writer, const em_bfv_parameters *parameters, size_t primes)
{
    em_seal_put(writer, em_seal_id_of(parameters, primes).bytes, sizeof(em_seal_id));
}

static void put_array(em_seal_writer *writer, const uint64_t *words, size_t count)
{
    em_seal_put_header(writer, em_seal_array_bytes(count));
    em_seal_put_word(writer, count, 8);
    em_seal_put(writer, words, count * sizeof *words);
}

static void put_modulus(em_seal_writer *writer, uint64_t modulus)
{
    em_seal_put_header(writer, 8);
    em_seal_put_word(writer, modulus, 8);
}

void em_seal_save_parameters(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format)
{
    const em_bfv_parameters *parameters = &format->parameters;
    em_seal_begin(writer, sink, format->version, em_seal_parameters_bytes(parameters->prime_count));
    em_seal_put_word(writer, EM_SEAL_BFV, 1);
    em_seal_put_word(writer, parameters->degree, 8);
    em_seal_put_word(writer, parameters->prime_count, 8);
    for (size_t i = 0; i < parameters->prime_count; i++)
        put_modulus(writer, parameters->primes[i]);
    put_modulus(writer, parameters->plain_modulus);
}

void em_seal_save_secret_key(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format, const uint64_t *secret_key)
{
    const em_bfv_parameters *parameters = &format->parameters;
    em_seal_begin(writer, sink, format->version, em_seal_secret_key_bytes(parameters));
    put_id(writer, parameters, parameters->prime_count);
    em_seal_put_word(writer, em_bfv_secret_key_words(parameters), 8);
    em_seal_put_word(writer, EM_SEAL_SCALE, 8);
    put_array(writer, secret_key, em_bfv_secret_key_words(parameters));
}

static void put_pair(em_seal_writer *writer, const em_seal_format *format, em_seal_shape shape,
                     const uint64_t *words, const em_seal_seed *seed)
{
    size_t degree = format->parameters.degree;
    put_id(writer, &format->parameters, shape.primes);
    em_seal_put_word(writer, shape.transformed, 1);
    em_seal_put_word(writer, 2, 8);
    em_seal_put_word(writer, degree, 8);
    em_seal_put_word(writer, shape.primes, 8);
    em_seal_put_word(writer, EM_SEAL_SCALE, 8);
    if (format->version.major >= 4)
        em_seal_put_word(writer, 1, 8);
    put_array(writer, words, (shape.seeded ? 1 : 2) * shape.primes * degree);
    if (!shape.seeded)
        return;
    em_seal_put_header(writer, EM_SEAL_SEED_BODY_BYTES);
    em_seal_put_word(writer, EM_SEAL_BLAKE2XB, 1);
    em_seal_put(writer, seed, sizeof *seed);
}

static uint64_t pair_bytes(const em_seal_format *format, em_seal_shape shape)
{
    return em_seal_pair_bytes(&format->parameters, format->version, shape);
}

static em_seal_shape key_shape(const em_seal_format *format)
{
    return (em_seal_shape){format->parameters.prime_count, .transformed = true, .seeded = true};
}

void em_seal_save_public_key(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format, const uint64_t *public_key,
                             const em_seal_seed *seed)
{
    em_seal_begin(writer, sink, format->version, pair_bytes(format, key_shape(format)));
    put_pair(writer, format, key_shape(format), public_key, seed);
}

void em_seal_save_relin_digit(em_seal_writer *writer, em_seal_sink sink,
                              const em_seal_format *format, size_t digit,
                              const uint64_t *public_key, const em_seal_seed *seed)
{
    const em_bfv_parameters *parameters = &format->parameters;
    if (digit == 0) {
        em_seal_begin(writer, sink, format->version,
                      em_seal_relin_keys_bytes(parameters, format->version, true));
        put_id(writer, parameters, parameters->prime_count);
        em_seal_put_word(writer, 1, 8);
        em_seal_put_word(writer, em_bfv_data_primes(parameters), 8);
    }
    em_seal_put_header(writer, pair_bytes(format, key_shape(format)));
    put_pair(writer, format, key_shape(format), public_key, seed);
}

void em_seal_save_ciphertext(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format, const uint64_t *ciphertext,
                             const em_seal_seed *seed)
{
    em_seal_shape shape = {em_bfv_data_primes(&format->parameters), .seeded = seed != NULL};
    em_seal_begin(writer, sink, format->version, pair_bytes(format, shape));
    put_pair(writer, format, shape, ciphertext, seed);
}
