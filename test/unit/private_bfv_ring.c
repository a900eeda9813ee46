/* Every back end that this processor runs, against arithmetic in 128 bits and in big integers. */
#include <fenv.h>

#include "../support/bfv_model.h"
#include "private/bfv/ring/conversion.h"

enum { COLUMNS = 64, MOST_TERMS = 33 };

/* Lazy reduction comes nearest to overflow when words are all small or all large. */
enum { RANDOM, LARGEST, EXTREMES, MIDDLE, PATTERNS };

static void fill(uint64_t *row, size_t count, uint64_t limit, int pattern)
{
    fill_below(row, count, limit);
    for (size_t i = 0; i < count && pattern != RANDOM; i++)
        row[i] = pattern == MIDDLE                  ? limit / 2 - row[i] % 2
                 : pattern == LARGEST || row[i] % 2 ? limit - 1
                                                    : 0;
}

static void test_number_theory(void)
{
    const uint64_t primes[] = {2, 3, 37, 65537, (1ULL << 61) - 1};
    const uint64_t composites[] = {0, 1, 4, 561, 3215031751, 3825123056546413051};
    for (size_t i = 0; i < COUNT(primes); i++)
        CHECK(em_is_prime(primes[i]));
    for (size_t i = 0; i < COUNT(composites); i++)
        CHECK(!em_is_prime(composites[i]));
    CHECK(em_prime_below(12290, 1024) == 12289 && em_prime_below(12289, 1024) == 0);
    CHECK(em_smallest_root(12289, 1024) == 7);
    CHECK(em_mod_inverse(3, 1 << 8) == 171 && em_mod_inverse(6, 9) == 0);
    CHECK(em_mod_centre(3, 7) == 3 && em_mod_centre(4, 7) == -3 && em_mod_centre(1, 2) == 1);
    CHECK(em_mod_signed(INT64_MIN, 7) == 6);
    CHECK(em_product_bits((uint64_t[]){1ULL << 40, 1ULL << 24, 3}, 3) == 66);
}

static uint64_t value_at(const uint64_t *coefficients, size_t degree, uint64_t x, uint64_t q)
{
    uint64_t value = 0;
    for (size_t i = degree; i-- > 0;)
        value = ((em_two_words)value * x + coefficients[i]) % q;
    return value;
}

static void test_transform(const em_back_end *back_end, size_t n, int bits)
{
    uint64_t q = em_prime_below(1ULL << bits, n), root = em_smallest_root(q, n);
    em_modulus modulus = em_modulus_of(back_end, q, n, new_words(2 * n));
    uint64_t *in = new_words(n), *out = new_words(n);
    const int input_bits[] = {bits + 1, EM_NARROW_BITS, 60};
    for (int trial = 0; trial < PATTERNS + (int)COUNT(input_bits); trial++) {
        int in_bits = trial < PATTERNS ? bits : input_bits[trial - PATTERNS];
        fill(in, n, trial < PATTERNS ? q : 1ULL << in_bits, trial < PATTERNS ? trial : EXTREMES);
        em_row_forward(&modulus, out, in, in_bits);
        for (size_t check = 0; check < (n == 256 ? n : 2); check++) {
            size_t i = n == 256 ? check : any_word() % n;
            uint64_t x = em_mod_power(root, 2 * em_reverse_bits(i, n) + 1, q);
            CHECK(out[i] == value_at(in, n, x, q));
        }
        em_row_inverse(&modulus, out);
        for (size_t i = 0; i < n; i++)
            CHECK(out[i] == in[i] % q);

        em_row_scale(&modulus, in, in, in_bits, 1, n);
        memcpy(out, in, n * sizeof *in);
        em_row_inverse(&modulus, out);
        em_row_forward(&modulus, out, out, bits);
        CHECK(SAME_WORDS(in, out, n));
    }
    free_arrays();
}

static void test_sums(const em_modulus *modulus, int bits, int pattern)
{
    static uint64_t a[MOST_TERMS][COLUMNS], b[MOST_TERMS][COLUMNS];
    uint64_t q = modulus->value, weights[MOST_TERMS], plus[COLUMNS], out[COLUMNS];
    const uint64_t *rows[MOST_TERMS], *others[MOST_TERMS];
    fill(weights, MOST_TERMS, q, pattern);
    fill(plus, COLUMNS, q, pattern);
    for (size_t i = 0; i < MOST_TERMS; i++) {
        fill(a[i], COLUMNS, 1ULL << bits, pattern);
        fill(b[i], COLUMNS, q, pattern);
        rows[i] = a[i];
        others[i] = b[i];
    }
    for (size_t count = 0; count <= MOST_TERMS; count += count < 17 ? 1 : 16) {
        for (int weighted = 0; weighted < 2; weighted++) {
            em_terms terms = {count, rows, weighted ? NULL : others, weights,
                              count % 2 ? plus : NULL};
            em_row_sum(modulus, out, terms, bits, COLUMNS);
            for (size_t column = 0; column < COLUMNS; column++) {
                em_two_words sum = terms.plus ? plus[column] : 0;
                for (size_t i = 0; i < count; i++)
                    sum += (em_two_words)a[i][column] * (weighted ? weights[i] : b[i][column]);
                CHECK(out[column] == sum % q);
            }
        }
    }
    em_row_scale(modulus, out, a[0], bits, weights[0], COLUMNS);
    em_row_add(modulus, b[2], b[0], b[1], COLUMNS);
    em_row_subtract(modulus, b[3], b[0], b[1], COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++) {
        CHECK(out[i] == em_mod_multiply(a[0][i], weights[0], q));
        CHECK(b[2][i] == (b[0][i] + b[1][i]) % q && b[3][i] == (b[0][i] + q - b[1][i]) % q);
    }
    uint64_t limit = 1ULL << (modulus->bits - 1);
    memcpy(out, plus, sizeof out);
    em_row_add_low_bits(modulus, out, a[0], b[0], modulus->bits - 1, COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++)
        CHECK(out[i] == (plus[i] + a[0][i] % limit + q - b[0][i] % limit) % q);
}

static void test_rows(const em_back_end *back_end)
{
    const uint64_t moduli[] = {2,          3,
                               16,         65537,
                               1ULL << 32, (1ULL << 49) - 1,
                               1ULL << 49, (1ULL << 50) - 1,
                               1ULL << 50, (1ULL << 60) - 1};
    const int bits[] = {1, 49, 50, 51, 60};
    for (size_t i = 0; i < COUNT(moduli); i++) {
        em_modulus modulus = em_modulus_of(back_end, moduli[i], 0, new_words(0));
        for (size_t j = 0; j < COUNT(bits); j++)
            for (int pattern = 0; pattern < PATTERNS; pattern++)
                test_sums(&modulus, bits[j], pattern);
    }
    free_arrays();
}

/* From the first `count` primes to the last three, with a factor of 1000003 in the division. */
static void test_conversions(const em_back_end *back_end, size_t count, int bits, int other_bits)
{
    enum { TARGETS = 3, WIDTH = EM_TILE_COLUMNS + EM_COLUMN_STEP };
    size_t all = count + TARGETS;
    uint64_t primes[EM_MAX_BASE] = {0}, *in = new_words(all * WIDTH), *table = new_words(0);
    em_modulus moduli[EM_MAX_BASE], factor = em_modulus_of(back_end, 1000003, 0, table);
    for (size_t i = 0; i < all; i++) {
        uint64_t limit = i == 0 ? 1ULL << bits : i == count ? 1ULL << other_bits : primes[i - 1];
        primes[i] = em_prime_below(limit, 256);
        moduli[i] = em_modulus_of(back_end, primes[i], 0, table);
        fill_below(in + i * WIDTH, WIDTH, primes[i]);
        in[i * WIDTH] = 0;
        in[i * WIDTH + 1] = 1;
        in[i * WIDTH + 2] = primes[i] - 1;
    }
    static em_conversion conversion;
    em_base from = {moduli, count}, to = {moduli + count, TARGETS};
    em_conversion_input input = {in, .columns = WIDTH, new_words((count + 1) * EM_TILE_COLUMNS)};
    uint64_t *extended = new_words(TARGETS * WIDTH), *divided = new_words(TARGETS * WIDTH);
    em_plan_extension(&conversion, from, to);
    em_convert(&conversion, extended, input);
    em_plan_division(&conversion, from, to, (em_base){&factor, 1});
    input.to = memcpy(divided, in + count * WIDTH, TARGETS * WIDTH * sizeof *in); /* in place */
    input.plus = extended;
    em_convert(&conversion, divided, input);

    BIGNUM *x = BN_new(), *y = BN_new(), *divisor = BN_new(), *half = BN_new();
    BN_CTX *context = BN_CTX_new();
    big_product(divisor, primes, count);
    for (size_t column = 0; column < WIDTH; column++) {
        big_compose(x, in + column, WIDTH, primes, count);
        big_compose(y, in + column, WIDTH, primes, all);
        CHECK(BN_rshift1(half, divisor));
        BN_set_negative(half, BN_is_negative(y));
        CHECK(BN_mul_word(y, factor.value) && BN_add(y, y, half));
        CHECK(BN_div(y, NULL, y, divisor, context) && BN_add(y, y, x));
        for (size_t j = 0; j < TARGETS; j++) {
            CHECK(extended[j * WIDTH + column] == big_residue(x, primes[count + j]));
            CHECK(divided[j * WIDTH + column] == big_residue(y, primes[count + j]));
        }
    }
    BN_free(x), BN_free(y), BN_free(divisor), BN_free(half), BN_CTX_free(context);
    free_arrays();
}

/* Ranks with different back ends must agree on every bit's place. */
static void test_packing(const em_back_end *back_end)
{
    enum { MOST = 67 * EM_COLUMN_STEP };
    static uint64_t row[MOST], packed[MOST + 1], expected[MOST + 1], back[MOST];
    for (int bits = 2; bits <= 60; bits++) {
        size_t columns = (bits % 2 ? 67 : bits + 4) * EM_COLUMN_STEP;
        size_t words = em_packed_words(bits, columns);
        em_modulus modulus = em_modulus_of(back_end, (1ULL << bits) - 1, 0, row);
        fill_below(row, columns, modulus.value);
        memset(packed, 0xff, sizeof packed);
        memset(expected, 0, sizeof expected);
        for (size_t i = 0; i < columns; i++)
            for (size_t bit = 0, at = i / EM_COLUMN_STEP * bits; bit < (size_t)bits; bit++, at++)
                expected[at / 64 * EM_COLUMN_STEP + i % EM_COLUMN_STEP] |= (row[i] >> bit & 1)
                                                                           << at % 64;
        em_row_pack(&modulus, packed, row, columns);
        CHECK(SAME_WORDS(packed, expected, words) && packed[words] == UINT64_MAX);
        em_row_unpack(&modulus, back, packed, columns);
        CHECK(SAME_WORDS(back, row, columns));
    }
}

int main(void)
{
    test_number_theory();
    size_t count;
    const em_back_end *back_ends = em_back_ends(&count);
    for (const em_back_end *each = back_ends; each < back_ends + count; each++) {
        for (size_t n = 256; n <= 32768; n *= 2) {
            test_transform(each, n, 50);
            test_transform(each, n, 60);
        }
        test_transform(each, 256, 13);
        test_transform(each, 512, 51);
        test_rows(each);
        test_packing(each);
        test_conversions(each, 1, 60, 30);
        test_conversions(each, 8, 49, 50);
        test_conversions(each, 9, 60, 49);
        test_conversions(each, 17, 22, 60);

        /* A program's rounding mode neither matters nor changes. */
        CHECK(fesetround(FE_UPWARD) == 0);
        test_transform(each, 1024, 50);
        test_conversions(each, 5, 50, 49);
        CHECK(fegetround() == FE_UPWARD && fesetround(FE_TONEAREST) == 0);
        printf("checked %s\n", each->name);
    }
    return 0;
}
