#include "private/bfv/ring/modular.h"

uint64_t em_mod_power(uint64_t base, uint64_t exponent, uint64_t modulus)
{
    uint64_t power = 1;
    for (; exponent; exponent /= 2) {
        if (exponent % 2)
            power = em_mod_multiply(power, base, modulus);
        base = em_mod_multiply(base, base, modulus);
    }
    return power;
}

uint64_t em_mod_inverse(uint64_t x, uint64_t modulus)
{
    /* Euclid's algorithm. Each remainder is its multiple times x. */
    uint64_t remainder[2] = {modulus, x % modulus}, multiple[2] = {0, 1};
    int last = 0;
    for (; remainder[!last]; last = !last) {
        multiple[last] -= remainder[last] / remainder[!last] * multiple[!last];
        remainder[last] %= remainder[!last];
    }
    return remainder[last] == 1 ? em_mod_lift(multiple[last], modulus) : 0;
}

static bool passes_miller_rabin(uint64_t x, uint64_t base)
{
    int twos = __builtin_ctzll(x - 1);
    uint64_t power = em_mod_power(base, (x - 1) >> twos, x);
    if (power == 1)
        return true;
    for (; twos > 1 && power != x - 1; twos--)
        power = em_mod_multiply(power, power, x);
    return power == x - 1;
}

bool em_is_prime(uint64_t x)
{
    /* No composite of 64 bits passes for all of these. */
    static const uint64_t bases[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
    if (x < 2)
        return false;
    for (size_t i = 0; i < sizeof bases / sizeof *bases; i++) {
        if (x % bases[i] == 0)
            return x == bases[i];
        if (!passes_miller_rabin(x, bases[i]))
            return false;
    }
    return true;
}

uint64_t em_prime_below(uint64_t limit, size_t degree)
{
    for (uint64_t steps = limit < 2 ? 0 : (limit - 2) / (2 * degree); steps; steps--)
        if (em_is_prime(steps * 2 * degree + 1))
            return steps * 2 * degree + 1;
    return 0;
}

uint64_t em_smallest_root(uint64_t prime, size_t degree)
{
    uint64_t root = 1;
    for (uint64_t base = 2; em_mod_power(root, degree, prime) != prime - 1; base++)
        root = em_mod_power(base, (prime - 1) / (2 * degree), prime);

    /* The others are its odd powers. */
    uint64_t smallest = root, square = em_mod_multiply(root, root, prime);
    for (size_t i = 1; i < degree; i++) {
        root = em_mod_multiply(root, square, prime);
        smallest = root < smallest ? root : smallest;
    }
    return smallest;
}

size_t em_reverse_bits(size_t index, size_t degree)
{
    uint64_t x = __builtin_bswap64(index);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    return x >> __builtin_clzll(degree - 1);
}

int em_product_bits(const uint64_t *factors, size_t count)
{
    uint64_t product[65] = {1};
    int top = 0;
    for (size_t i = 0; i < count; i++) {
        em_two_words carry = 0;
        for (int word = 0; word <= top; word++, carry >>= 64) {
            carry += (em_two_words)product[word] * factors[i];
            product[word] = carry;
        }
        if (carry)
            product[++top] = carry;
    }
    return 64 * top + em_bit_length(product[top]);
}

bool em_is_among(uint64_t prime, const uint64_t *primes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (primes[i] == prime)
            return true;
    return false;
}
