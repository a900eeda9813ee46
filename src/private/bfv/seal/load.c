#include "private/bfv/seal/load.h"

#include <inttypes.h>

#define WRONG_SIZES "its sizes do not fit the parameters"

static void expect_word(em_seal_reader *reader, uint64_t expected)
{
    if (em_seal_take_word(reader, 8) != expected)
        em_seal_refuse_as_damaged(reader, WRONG_SIZES);
}

/* Returns the size of the inner object's body. */
static uint64_t take_header(em_seal_reader *reader)
{
    uint8_t bytes[EM_SEAL_HEADER_BYTES] = {0};
    em_seal_take(reader, bytes, sizeof bytes);
    em_seal_header header = em_seal_header_decode(bytes);
    if (!em_seal_has_magic(bytes) || header.compression != EM_SEAL_NONE ||
        header.version.major != em_seal_entered(reader).version.major)
        em_seal_refuse_as_damaged(reader, "a header inside it is wrong");
    return header.size - sizeof bytes;
}

static void expect_header(em_seal_reader *reader, uint64_t body_bytes)
{
    if (take_header(reader) != body_bytes)
        em_seal_refuse_as_damaged(reader, WRONG_SIZES);
}

/* Returns the number of primes that the id stands for, from `fewest` to `most`, or 0. */
static size_t take_id(em_seal_reader *reader, const em_bfv_parameters *parameters, size_t fewest,
                      size_t most)
{
    em_seal_id id = {0};
    em_seal_take(reader, &id, sizeof id);
    for (size_t primes = most; primes >= fewest; primes--)
        if (memcmp(em_seal_id_of(parameters, primes).bytes, id.bytes, sizeof id) == 0)
            return primes;
    em_seal_refuse(reader, "was made with other parameters. Give the ones that it was made with");
    return 0;
}

static void expect_key_id(em_seal_reader *reader, const em_bfv_parameters *parameters)
{
    take_id(reader, parameters, parameters->prime_count, parameters->prime_count);
}

/* A secret key passes through here, so only the verdict depends on the words. */
static void take_polynomial(em_seal_reader *reader, const em_bfv_parameters *parameters,
                            size_t primes, uint64_t *polynomial)
{
    size_t degree = parameters->degree;
    uint64_t signs = 0;
    for (size_t row = 0; row < primes && !em_seal_fault(reader); row++) {
        uint64_t *words = polynomial + row * degree, largest = parameters->primes[row] - 1;
        em_seal_take(reader, words, degree * sizeof *words);
        for (size_t i = 0; i < degree; i++)
            signs |= words[i] | (largest - words[i]);
    }
    if (signs >> 63)
        em_seal_refuse_as_damaged(reader, "a coefficient is not below its prime");
}

static uint64_t take_modulus(em_seal_reader *reader)
{
    expect_header(reader, 8);
    return em_seal_take_word(reader, 8);
}

void em_seal_load_parameters(em_seal_reader *reader, em_seal_format *format)
{
    static const char *const schemes[] = {"no scheme", "BFV", "CKKS", "BGV"};
    em_seal_enter(reader, EM_SEAL_PARAMETERS);
    em_seal_header header = em_seal_entered(reader);
    *format = (em_seal_format){.version = header.version, .compression = header.compression};
    em_bfv_parameters *parameters = &format->parameters;
    uint64_t scheme = em_seal_take_word(reader, 1);
    if (scheme != EM_SEAL_BFV)
        em_seal_refuse(reader, "is for %s. Only BFV is supported", schemes[scheme]);
    parameters->degree = em_seal_take_word(reader, 8);
    parameters->prime_count = em_seal_take_word(reader, 8);
    if (parameters->prime_count > EM_BFV_MAX_PRIMES) {
        em_seal_refuse(reader, "has more than %d primes, which is the limit", EM_BFV_MAX_PRIMES);
        return;
    }
    em_seal_limit(reader, em_seal_parameters_bytes(parameters->prime_count));
    for (size_t i = 0; i < parameters->prime_count; i++)
        parameters->primes[i] = take_modulus(reader);
    parameters->plain_modulus = take_modulus(reader);
    em_seal_leave(reader);

    em_error error;
    if (!em_seal_fault(reader) && em_bfv_check_parameters(parameters, &error) != 0)
        em_seal_refuse(reader, "cannot be used: %s", error.text);
}

void em_seal_load_secret_key(em_seal_reader *reader, const em_bfv_parameters *parameters,
                             uint64_t *secret_key)
{
    size_t words = em_bfv_secret_key_words(parameters);
    em_seal_enter(reader, EM_SEAL_SECRET_KEY);
    expect_key_id(reader, parameters);
    em_seal_limit(reader, em_seal_secret_key_bytes(parameters));
    expect_word(reader, words);
    expect_word(reader, EM_SEAL_SCALE);
    expect_header(reader, em_seal_array_bytes(words));
    expect_word(reader, words);
    take_polynomial(reader, parameters, parameters->prime_count, secret_key);
    em_seal_leave(reader);
}

static void take_seeded_polynomial(em_seal_reader *reader, const em_bfv_parameters *parameters,
                                   size_t primes, uint64_t *polynomial)
{
    expect_header(reader, EM_SEAL_SEED_BODY_BYTES);
    if (em_seal_take_word(reader, 1) != EM_SEAL_BLAKE2XB)
        em_seal_refuse(reader, "has a seed for a generator other than Blake2xb, SEAL's default. "
                               "Load it in SEAL and save it again, which expands the seed");
    em_seal_seed seed;
    em_seal_take(reader, &seed, sizeof seed);
    if (!em_seal_fault(reader))
        em_seal_expand(&seed, parameters->primes, primes, parameters->degree, polynomial);
}

/* All that comes before the array. */
static em_seal_shape take_shape(em_seal_reader *reader, const em_bfv_parameters *parameters,
                                bool is_key)
{
    size_t most = is_key ? parameters->prime_count : em_bfv_data_primes(parameters);
    em_seal_shape shape = {take_id(reader, parameters, is_key ? most : 1, most), is_key, false};
    if (em_seal_take_word(reader, 1) != is_key)
        em_seal_refuse_as_damaged(reader, "a key is not in NTT form");
    uint64_t polynomials = em_seal_take_word(reader, 8);
    if (polynomials != 2)
        em_seal_refuse(reader, "has %" PRIu64 " polynomials, not 2. Relinearise it in SEAL first",
                       polynomials);
    expect_word(reader, parameters->degree);
    expect_word(reader, shape.primes);
    expect_word(reader, EM_SEAL_SCALE);
    if (em_seal_entered(reader).version.major >= 4)
        expect_word(reader, 1);
    return shape;
}

static void take_pair(em_seal_reader *reader, const em_bfv_parameters *parameters,
                      em_seal_shape *shape, uint64_t *first, uint64_t *second)
{
    size_t words = shape->primes * parameters->degree;
    uint64_t bytes = take_header(reader);
    shape->seeded = bytes == em_seal_array_bytes(words);
    if (!shape->seeded && bytes != em_seal_array_bytes(2 * words))
        em_seal_refuse_as_damaged(reader, WRONG_SIZES);
    expect_word(reader, shape->seeded ? words : 2 * words);
    take_polynomial(reader, parameters, shape->primes, first);
    (shape->seeded ? take_seeded_polynomial : take_polynomial)(reader, parameters, shape->primes,
                                                               second);
}

static em_seal_shape load_pair(em_seal_reader *reader, const em_bfv_parameters *parameters,
                               bool is_key, uint64_t *first, uint64_t *second)
{
    em_seal_enter(reader, is_key ? EM_SEAL_PUBLIC_KEY : EM_SEAL_CIPHERTEXT);
    em_seal_shape shape = take_shape(reader, parameters, is_key);
    em_seal_limit(reader, em_seal_pair_bytes(parameters, em_seal_entered(reader).version, shape));
    take_pair(reader, parameters, &shape, first, second);
    em_seal_leave(reader);
    return shape;
}

void em_seal_load_public_key(em_seal_reader *reader, const em_bfv_parameters *parameters,
                             uint64_t *public_key)
{
    load_pair(reader, parameters, true, public_key,
              public_key + em_bfv_secret_key_words(parameters));
}

void em_seal_load_relin_digit(em_seal_reader *reader, const em_bfv_parameters *parameters,
                              size_t digit, uint64_t *public_key)
{
    size_t digits = em_bfv_data_primes(parameters);
    if (digit == 0) {
        em_seal_enter(reader, EM_SEAL_RELIN_KEYS);
        expect_key_id(reader, parameters);
        em_seal_limit(reader,
                      em_seal_relin_keys_bytes(parameters, em_seal_entered(reader).version, false));
        expect_word(reader, 1);
        expect_word(reader, digits);
    }
    uint64_t bytes = take_header(reader);
    em_seal_shape shape = take_shape(reader, parameters, true);
    take_pair(reader, parameters, &shape, public_key,
              public_key + em_bfv_secret_key_words(parameters));
    if (bytes != em_seal_pair_bytes(parameters, em_seal_entered(reader).version, shape))
        em_seal_refuse_as_damaged(reader, WRONG_SIZES);
    if (digit + 1 == digits)
        em_seal_leave(reader);
}

size_t em_seal_load_ciphertext(em_seal_reader *reader, const em_bfv_parameters *parameters,
                               uint64_t *ciphertext)
{
    size_t words = em_bfv_ciphertext_words(parameters) / 2;
    uint64_t *second = ciphertext + words;
    size_t primes = load_pair(reader, parameters, false, ciphertext, second).primes;
    if (em_seal_fault(reader))
        return 0;
    size_t filled = primes * parameters->degree;
    memset(ciphertext + filled, 0, (words - filled) * sizeof *ciphertext);
    memset(second + filled, 0, (words - filled) * sizeof *ciphertext);
    return primes;
}
