/* What the tests of BFV's arithmetic share: repeatable inputs, big integers, and an owner's keys.
 */
#ifndef EM_TEST_BFV_MODEL_H
#define EM_TEST_BFV_MODEL_H

#include <openssl/bn.h>
#include <string.h>

#include "check.h"
#include "private/bfv/ring/modular.h"
#include "private/bfv/ring/rows.h"
#include "private/bfv/scheme/batch.h"
#include "private/bfv/scheme/evaluate.h"
#include "private/bfv/scheme/owner.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SAME_WORDS(a, b, count) (memcmp(a, b, (count) * sizeof(uint64_t)) == 0)

static inline uint64_t any_word(void)
{
    return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static inline void fill_below(uint64_t *row, size_t count, uint64_t limit)
{
    for (size_t i = 0; i < count; i++)
        row[i] = any_word() % limit;
}

/* A test's arrays last until it calls free_arrays. */
static uint64_t *arrays[256];
static size_t array_count;

static inline uint64_t *new_words(size_t count)
{
    CHECK(array_count < COUNT(arrays));
    uint64_t *words = arrays[array_count++] = em_bfv_allocate(count);
    CHECK(words);
    return words;
}

static inline void free_arrays(void)
{
    while (array_count)
        free(arrays[--array_count]);
}

static inline void big_product(BIGNUM *product, const uint64_t *factors, size_t count)
{
    CHECK(BN_one(product));
    for (size_t i = 0; i < count; i++)
        CHECK(BN_mul_word(product, factors[i]));
}

static inline uint64_t big_residue(const BIGNUM *x, uint64_t modulus)
{
    uint64_t residue = BN_mod_word(x, modulus);
    return BN_is_negative(x) && residue ? modulus - residue : residue;
}

/* The number nearest to 0 with these residues, by Garner's method. */
static inline void big_compose(BIGNUM *x, const uint64_t *residues, size_t stride,
                               const uint64_t *moduli, size_t count)
{
    BIGNUM *product = BN_new(), *step = BN_new();
    BN_zero(x);
    for (size_t i = 0; i < count; i++) {
        CHECK(moduli[i] > 1);
        uint64_t q = moduli[i], missing = residues[i * stride] + q - big_residue(x, q);
        big_product(product, moduli, i);
        uint64_t digit = em_mod_multiply(missing, em_mod_inverse(big_residue(product, q), q), q);
        CHECK(BN_copy(step, product) && BN_mul_word(step, digit) && BN_add(x, x, step));
    }
    big_product(product, moduli, count);
    CHECK(BN_rshift1(step, product));
    if (BN_cmp(x, step) > 0)
        CHECK(BN_sub(x, x, product));
    BN_free(product);
    BN_free(step);
}

static inline em_bfv *new_context(const em_bfv_parameters *parameters, const em_bfv_team *team)
{
    em_error error;
    em_bfv *bfv = em_bfv_create(parameters, team, &error);
    CHECK(bfv);
    return bfv;
}

static inline void use_kernels(const em_back_end *back_end)
{
    CHECK(setenv("EMPICH_BFV_KERNELS", back_end->name, 1) == 0);
}

typedef struct {
    em_bfv_parameters parameters;
    em_bfv *bfv;
    uint64_t *secret_key, *public_key, *relin_key;
} owner;

/* Fills the second of two polynomials of `rows` rows. */
static inline void fill_uniform(const em_bfv_parameters *parameters, uint64_t *pair, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        fill_below(pair + (rows + row) * parameters->degree, parameters->degree,
                   parameters->primes[row]);
}

static inline owner new_owner(em_bfv_parameters parameters)
{
    size_t key_words = em_bfv_public_key_words(&parameters);
    owner o = {parameters, new_context(&parameters, NULL),
               new_words(em_bfv_secret_key_words(&parameters)), new_words(key_words),
               new_words(em_bfv_relin_key_words(&parameters))};
    em_bfv_make_secret_key(o.bfv, o.secret_key);
    fill_uniform(&parameters, o.public_key, parameters.prime_count);
    em_bfv_make_public_key(o.bfv, o.public_key, o.secret_key);
    for (size_t digit = 0; digit + 1 < parameters.prime_count; digit++) {
        fill_uniform(&parameters, o.relin_key + digit * key_words, parameters.prime_count);
        em_bfv_make_relin_digit(o.bfv, o.relin_key + digit * key_words, digit, o.secret_key);
    }
    return o;
}

static inline void free_owner(owner *o)
{
    em_bfv_destroy(o->bfv);
    free_arrays();
}

static inline uint64_t *new_plaintext(const owner *o)
{
    uint64_t *plaintext = new_words(o->parameters.degree);
    fill_below(plaintext, o->parameters.degree, o->parameters.plain_modulus);
    return plaintext;
}

static inline uint64_t *encrypted(const owner *o, const uint64_t *plaintext)
{
    uint64_t *ciphertext = new_words(em_bfv_ciphertext_words(&o->parameters));
    em_bfv_encrypt(o->bfv, ciphertext, plaintext, o->public_key);
    return ciphertext;
}

/* `prime_bits` ends with 0. A plain modulus below 0 stands for a prime of that many bits. */
static inline em_bfv_parameters parameters_of(size_t degree, const int *prime_bits, int64_t plain)
{
    em_bfv_parameters parameters;
    em_error error;
    size_t count = 0;
    while (prime_bits[count])
        count++;
    CHECK(em_bfv_parameters_from_bits(&parameters, degree, prime_bits, count, plain < 0 ? 0 : plain,
                                      plain < 0 ? -plain : 0, &error) == 0);
    return parameters;
}

#define PARAMETERS(degree, plain, ...) parameters_of(degree, (const int[]){__VA_ARGS__, 0}, plain)

#endif
