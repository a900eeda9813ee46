#include "private/bfv/scheme/parameters.h"

#include <inttypes.h>

#include "private/bfv/ring/modular.h"

#define DEGREES 6
#define FIRST_DEFAULT_DEGREE 4096

/* The Homomorphic Encryption Standard's limits (2018) for 128-bit security with a ternary secret,
 * and how many primes SEAL's defaults cut them into. */
static const struct {
    int bits, primes;
} limits[DEGREES] = {{27, 1}, {54, 1}, {109, 3}, {218, 5}, {438, 9}, {881, 16}};

static int limit_index(size_t degree)
{
    return em_bit_length(degree / (2 * EM_BFV_MIN_DEGREE));
}

static int check_shape(size_t degree, size_t prime_count, em_error *error)
{
    if (degree < EM_BFV_MIN_DEGREE || degree > EM_BFV_MAX_DEGREE || (degree & (degree - 1)))
        return em_fail(error, "the degree is %zu, but must be a power of two from %d to %d", degree,
                       EM_BFV_MIN_DEGREE, EM_BFV_MAX_DEGREE);
    if (prime_count < 1 || prime_count > EM_BFV_MAX_PRIMES)
        return em_fail(error, "there are %zu primes, but there must be from 1 to %d", prime_count,
                       EM_BFV_MAX_PRIMES);
    return 0;
}

static bool allows_transforms(uint64_t modulus, size_t degree)
{
    return modulus % (2 * degree) == 1 && em_is_prime(modulus);
}

static int check_primes(const em_bfv_parameters *parameters, em_error *error)
{
    size_t degree = parameters->degree;
    for (size_t i = 0; i < parameters->prime_count; i++) {
        uint64_t prime = parameters->primes[i];
        if (prime >> EM_BFV_MAX_BITS || !allows_transforms(prime, degree))
            return em_fail(error,
                           "%" PRIu64 " cannot be a factor of the modulus: each must be a prime of "
                           "at most %d bits that is 1 modulo %zu",
                           prime, EM_BFV_MAX_BITS, 2 * degree);
        if (em_is_among(prime, parameters->primes, i))
            return em_fail(error, "the prime %" PRIu64 " is there twice, but all must differ",
                           prime);
    }
    int bits = em_bfv_modulus_bits(parameters, parameters->prime_count);
    if (bits > limits[limit_index(degree)].bits)
        return em_fail(error,
                       "a modulus of %d bits at degree %zu is below 128-bit security: use at most "
                       "%d bits%s",
                       bits, degree, limits[limit_index(degree)].bits,
                       degree < EM_BFV_MAX_DEGREE ? ", or a larger degree" : "");
    return 0;
}

static int check_plain_modulus(const em_bfv_parameters *parameters, em_error *error)
{
    uint64_t t = parameters->plain_modulus;
    if (t < 2 || t >> EM_BFV_MAX_BITS)
        return em_fail(error, "the plain modulus is %" PRIu64 ", but must be from 2 to 2^%d - 1", t,
                       EM_BFV_MAX_BITS);
    for (size_t i = 0; i < parameters->prime_count; i++)
        if (t % parameters->primes[i] == 0)
            return em_fail(
                error, "the plain modulus is a multiple of the prime %" PRIu64 ": choose another",
                parameters->primes[i]);
    int bits = em_bfv_modulus_bits(parameters, em_bfv_data_primes(parameters));
    if (em_bit_length(t) >= bits)
        return em_fail(error,
                       "a plain modulus of %d bits does not fit in ciphertexts of %d bits: use a "
                       "smaller one, or more primes",
                       em_bit_length(t), bits);
    return 0;
}

int em_bfv_check_parameters(const em_bfv_parameters *parameters, em_error *error)
{
    if (check_shape(parameters->degree, parameters->prime_count, error) != 0 ||
        check_primes(parameters, error) != 0)
        return -1;
    return check_plain_modulus(parameters, error);
}

/* The largest prime of `bits` bits that the parameters do not have yet. With `aside` it is some
 * way down, by a share that has no pattern in binary. Short primes are that far down anyway. */
static int pick_prime(uint64_t *prime, const em_bfv_parameters *parameters, int bits, bool aside,
                      em_error *error)
{
    if (bits < 2 || bits > EM_BFV_MAX_BITS)
        return em_fail(error, "a modulus must have from 2 to %d bits, not %d", EM_BFV_MAX_BITS,
                       bits);
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t found = (1ULL << bits) - (aside && bits >= 30 ? golden_ratio >> (72 - bits) : 0);
    do
        found = em_prime_below(found, parameters->degree);
    while (found && (found == parameters->plain_modulus ||
                     em_is_among(found, parameters->primes, parameters->prime_count)));
    if (em_bit_length(found) < bits)
        return em_fail(error, "too few primes of %d bits suit degree %zu: use more bits", bits,
                       parameters->degree);
    *prime = found;
    return 0;
}

static int pick_primes(em_bfv_parameters *parameters, size_t degree, const int *prime_bits,
                       size_t prime_count, bool aside, uint64_t plain_modulus, int plain_bits,
                       em_error *error)
{
    if (check_shape(degree, prime_count, error) != 0)
        return -1;
    *parameters = (em_bfv_parameters){.degree = degree, .plain_modulus = plain_modulus};
    for (size_t i = 0; i < prime_count; parameters->prime_count = ++i)
        if (pick_prime(&parameters->primes[i], parameters, prime_bits[i], aside, error) != 0)
            return -1;
    if (!plain_modulus &&
        pick_prime(&parameters->plain_modulus, parameters, plain_bits, false, error) != 0)
        return -1;
    return em_bfv_check_parameters(parameters, error);
}

int em_bfv_parameters_from_bits(em_bfv_parameters *parameters, size_t degree, const int *prime_bits,
                                size_t prime_count, uint64_t plain_modulus, int plain_bits,
                                em_error *error)
{
    return pick_primes(parameters, degree, prime_bits, prime_count, false, plain_modulus,
                       plain_bits, error);
}

int em_bfv_parameters_custom(em_bfv_parameters *parameters, size_t degree, const int *prime_bits,
                             size_t prime_count, uint64_t plain_modulus, int plain_bits,
                             em_error *error)
{
    return pick_primes(parameters, degree, prime_bits, prime_count, true, plain_modulus, plain_bits,
                       error);
}

/* Primes of the sizes of SEAL's defaults. */
static int fill_the_limit(em_bfv_parameters *parameters, size_t degree, bool aside,
                          uint64_t plain_modulus, int plain_bits, em_error *error)
{
    if (check_shape(degree, 1, error) != 0)
        return -1;
    if (degree < FIRST_DEFAULT_DEGREE)
        return em_fail(error, "degree %zu is too small to multiply: use %d or more", degree,
                       FIRST_DEFAULT_DEGREE);
    int prime_bits[EM_BFV_MAX_PRIMES], count = limits[limit_index(degree)].primes;
    for (int i = 0; i < count; i++) /* as equal as can be, with the larger last */
        prime_bits[i] = (limits[limit_index(degree)].bits + i) / count;
    return pick_primes(parameters, degree, prime_bits, count, aside, plain_modulus, plain_bits,
                       error);
}

int em_bfv_parameters_for_degree(em_bfv_parameters *parameters, size_t degree,
                                 uint64_t plain_modulus, int plain_bits, em_error *error)
{
    return fill_the_limit(parameters, degree, false, plain_modulus, plain_bits, error);
}

int em_bfv_parameters_for_depth(em_bfv_parameters *parameters, int depth, uint64_t plain_modulus,
                                int plain_bits, em_error *error)
{
    if (depth < 0)
        return em_fail(error, "the depth is %d, but must be 0 or more", depth);
    int deepest = -1;
    for (size_t degree = FIRST_DEFAULT_DEGREE; degree <= EM_BFV_MAX_DEGREE; degree *= 2) {
        em_error why;
        if (fill_the_limit(parameters, degree, true, plain_modulus, plain_bits, &why) != 0) {
            if (degree == FIRST_DEFAULT_DEGREE)
                *error = why;
        } else if ((deepest = em_bfv_depth(parameters)) >= depth) {
            return 0;
        }
    }
    if (deepest < 0)
        return -1;
    return em_fail(
        error,
        "depth %d is out of reach at 128-bit security: this plain modulus allows %d, and "
        "a smaller one may allow more",
        depth, deepest);
}

int em_bfv_depth(const em_bfv_parameters *parameters)
{
    /* Measured, a fresh ciphertext's noise is below 2^11 and a product multiplies it by about t n.
     * The margin is for sums, and a quarter of a bit for each product is for unlucky keys. */
    const int fresh_noise = 11, margin = 10;
    size_t k = em_bfv_data_primes(parameters);
    if (parameters->prime_count == 1)
        return 0;

    /* Relinearising adds as much noise as encrypting, times a prime's ratio to the last. */
    int excess = 0, last = em_bit_length(parameters->primes[k]);
    for (size_t i = 0; i < k; i++)
        if (em_bit_length(parameters->primes[i]) - last > excess)
            excess = em_bit_length(parameters->primes[i]) - last;

    int plain_bits = em_bit_length(parameters->plain_modulus);
    int budget = em_bfv_modulus_bits(parameters, k) - plain_bits - fresh_noise - margin - excess;
    int cost = plain_bits + __builtin_ctzll(parameters->degree);
    return budget < 0 ? 0 : 4 * budget / (4 * cost + 1);
}

bool em_bfv_has_slots(const em_bfv_parameters *parameters)
{
    return allows_transforms(parameters->plain_modulus, parameters->degree);
}

int em_bfv_modulus_bits(const em_bfv_parameters *parameters, size_t count)
{
    return em_product_bits(parameters->primes, count);
}
