/* One of SEAL's objects, read as each kind in turn under tiny parameters. At most one kind accepts
 * it, with residues below their primes, and a ciphertext then survives being written and read. */
#include "../support/check.h"
#include "private/bfv/seal/load.h"
#include "private/bfv/seal/save.h"

enum { DEGREE = 4, PRIMES = 3, PAIR_WORDS = 2 * PRIMES * DEGREE, DATA_WORDS = 4 * DEGREE };

static const em_seal_format format = {{DEGREE, 17, PRIMES, {97, 0xfffffffffffc001, 193}},
                                      .version = {4, 0}};
static const em_bfv_parameters *const parameters = &format.parameters;
static em_seal_reader *reader;

static em_seal_reader *start(const uint8_t *data, size_t size)
{
    em_seal_reader_start(reader, (em_seal_source){.memory = data, .end = size});
    return reader;
}

static bool accepted(const uint64_t *words, size_t polynomials, size_t primes)
{
    const char *fault = em_seal_fault(reader);
    CHECK(!fault || *fault);
    for (size_t i = 0; !fault && i < polynomials * primes * DEGREE; i++)
        CHECK(words[i] < parameters->primes[i / DEGREE % primes]);
    return !fault;
}

static void check_round_trip(const uint64_t *ciphertext, em_seal_compression compression)
{
    uint8_t *stored = malloc(em_seal_most_ciphertext_bytes(parameters));
    em_seal_writer *writer = em_seal_writer_create(compression);
    CHECK(stored && writer);
    em_seal_save_ciphertext(writer, (em_seal_sink){.memory = stored}, &format, ciphertext, NULL);
    int64_t size = em_seal_end(writer);
    CHECK(size > 0);
    uint64_t again[DATA_WORDS];
    em_seal_load_ciphertext(start(stored, (size_t)size), parameters, again);
    CHECK(!em_seal_fault(reader) && memcmp(again, ciphertext, sizeof again) == 0);
    em_seal_writer_free(writer);
    free(stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    reader = em_seal_reader_create();
    CHECK(reader);
    CHECK(em_seal_skip(start(data, size)) <= size);

    em_seal_format found;
    em_seal_load_parameters(start(data, size), &found);
    int kinds = accepted(NULL, 0, 0);

    uint64_t secret[PAIR_WORDS / 2], pair[PAIR_WORDS], ciphertext[DATA_WORDS];
    em_seal_load_secret_key(start(data, size), parameters, secret);
    kinds += accepted(secret, 1, PRIMES);
    em_seal_load_public_key(start(data, size), parameters, pair);
    kinds += accepted(pair, 2, PRIMES);
    start(data, size);
    for (size_t digit = 0; digit < PRIMES - 1; digit++)
        em_seal_load_relin_digit(reader, parameters, digit, pair);
    kinds += accepted(pair, 2, PRIMES);
    em_seal_load_ciphertext(start(data, size), parameters, ciphertext);
    if (accepted(ciphertext, 2, PRIMES - 1)) {
        check_round_trip(ciphertext, (em_seal_compression)(ciphertext[0] % 3));
        kinds++;
    }
    CHECK(kinds <= 1);
    em_seal_reader_free(reader);
    return 0;
}
