/* HEAR's float sums and products, against exact integers and beside ordinary arithmetic. Prints the
 * accuracy table of docs/hear.md. */
#include <float.h>
#include <math.h>
#include <openssl/bn.h>
#include <stdio.h>

#include "../support/hear_group.h"

struct format {
    const char *name;
    size_t size;
    int digits, min_exponent, max_exponent;
    double largest, smallest;
};

static const struct format formats[] = {
    {"float", 4, FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP, FLT_MAX, FLT_TRUE_MIN},
    {"double", 8, DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX_EXP, DBL_MAX, DBL_TRUE_MIN},
};

static double get(const struct format *format, const void *array, size_t i)
{
    return format->size == 4 ? ((const float *)array)[i] : ((const double *)array)[i];
}

static void set(const struct format *format, void *array, size_t i, double value)
{
    if (format->size == 4)
        ((float *)array)[i] = (float)value;
    else
        ((double *)array)[i] = value;
}

/* Double has enough bits that rounding its result to float gives float's own. */
static double ordinary(const struct format *format, em_hear_op op, double a, double b)
{
    double result = op == EM_HEAR_SUM ? a + b : a * b;
    return format->size == 4 ? (float)result : result;
}

static bool same(double a, double b)
{
    return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

/* The exact number digits * 2^exponent. */
struct exact {
    BIGNUM *digits;
    int exponent;
};

static struct exact exact_of(double value)
{
    CHECK(isfinite(value));
    struct exact exact = {BN_new(), 0};
    CHECK(BN_set_u64(exact.digits, (uint64_t)ldexp(frexp(fabs(value), &exact.exponent), 53)));
    BN_set_negative(exact.digits, value < 0);
    exact.exponent -= 53;
    return exact;
}

static void exact_apply(struct exact *total, em_hear_op op, double value)
{
    static BN_CTX *scratch;
    scratch = scratch ? scratch : BN_CTX_new();
    struct exact term = exact_of(value);
    if (op == EM_HEAR_PROD) {
        CHECK(BN_mul(total->digits, total->digits, term.digits, scratch));
        total->exponent += term.exponent;
    } else {
        int lower = term.exponent < total->exponent ? term.exponent : total->exponent;
        CHECK(BN_lshift(total->digits, total->digits, total->exponent - lower));
        CHECK(BN_lshift(term.digits, term.digits, term.exponent - lower));
        CHECK(BN_add(total->digits, total->digits, term.digits));
        total->exponent = lower;
    }
    BN_free(term.digits);
}

/* |value - exact| / scale. */
static double error_of(double value, const struct exact *exact, double scale)
{
    struct exact error = {BN_dup(exact->digits), exact->exponent};
    exact_apply(&error, EM_HEAR_SUM, -value);
    int excess = BN_num_bits(error.digits) > 53 ? (int)BN_num_bits(error.digits) - 53 : 0;
    CHECK(BN_rshift(error.digits, error.digits, excess));
    int scale_exponent;
    double leading = (double)BN_get_word(error.digits) / frexp(scale, &scale_exponent);
    BN_free(error.digits);
    return leading ? ldexp(leading, error.exponent + excess - scale_exponent) : 0;
}

enum style { POSITIVE, MIXED, NEIGHBOURS, SPREAD, SUBNORMAL, FACTORS };
static const char *const style_names[] = {"positive",  "mixed signs", "far neighbours",
                                          "far terms", "subnormal",   "factors"};

static double draw(const struct format *format, enum style style, size_t element, size_t n)
{
    double unit = (double)(next_random() >> 11) * 0x1p-53, sign = next_random() % 2 ? 1 : -1;
    int far = format->max_exponent - 20;
    switch (style) {
    case POSITIVE:
        return unit;
    case MIXED:
        return sign * unit;
    case NEIGHBOURS:
        return ldexp(sign * unit, element % 2 ? far : -far);
    case SPREAD:
        return ldexp(sign * unit, (int)(next_random() % 64) - 32);
    case SUBNORMAL:
        return ldexp(sign * unit, format->min_exponent + 4 - (int)(next_random() % 28));
    default:
        return sign * exp2((2 * unit - 1) * 24 / sqrt((double)n));
    }
}

/* The worst errors, in units of epsilon times the sum of magnitudes, or times the product. */
struct errors {
    double hear, ordinary;
};

static struct errors measure(const struct format *format, em_hear_op op, enum style style, size_t n,
                             size_t count)
{
    uint8_t *inputs = allocate(n * count * format->size), *result = allocate(count * format->size);
    uint8_t *reordered = allocate(count * format->size);
    for (size_t i = 0; i < n * count; i++)
        set(format, inputs, i, draw(format, style, i % count, n));
    em_hear_scheme scheme = scheme_for(op, EM_HEAR_REAL, format->size, n);
    hear_allreduce(&scheme, inputs, count, 1, result);
    hear_allreduce(&scheme, inputs, count, n - 1, reordered);
    CHECK(memcmp(result, reordered, count * format->size) == 0);

    struct errors worst = {0, 0};
    for (size_t i = 0; i < count; i++) {
        double plain = get(format, inputs, i), magnitudes = fabs(plain);
        struct exact exact = exact_of(plain);
        for (size_t who = 1; who < n; who++) {
            double value = get(format, inputs, who * count + i);
            exact_apply(&exact, op, value);
            plain = ordinary(format, op, plain, value);
            magnitudes += fabs(value);
        }
        if (op == EM_HEAR_SUM && n == 2)
            CHECK(same(get(format, result, i), plain));
        double scale = op == EM_HEAR_SUM ? magnitudes : fabs(plain);
        worst.hear = fmax(worst.hear, error_of(get(format, result, i), &exact, scale));
        worst.ordinary = fmax(worst.ordinary, error_of(plain, &exact, scale));
        BN_free(exact.digits);
    }
    free(inputs);
    free(result);
    free(reordered);
    return (struct errors){ldexp(worst.hear, format->digits - 1),
                           ldexp(worst.ordinary, format->digits - 1)};
}

static void check_accuracy(const struct format *format, em_hear_op op, enum style style)
{
    /* Both sides of each change of lane width are here. */
    const size_t groups[] = {2, 8, 63, 64, 65, 512, 513};
    printf("%-6s %-4s %-14s", format->name, op == EM_HEAR_SUM ? "SUM" : "PROD", style_names[style]);
    for (size_t i = 0; i < LENGTH(groups); i++) {
        size_t n = groups[i];
        struct errors errors = measure(format, op, style, n, 40000 / n);
        printf(" | n=%zu %.2f (%.2f)", n, errors.hear, errors.ordinary);
        CHECK(errors.hear <= (op == EM_HEAR_SUM ? (double)n / 2 : 1));
    }
    printf("\n");
}

/* Every choice of n inputs from `values` must give what IEEE arithmetic gives. */
static void check_all_choices(const struct format *format, em_hear_op op, const double *values,
                              size_t choices, size_t varied, size_t n)
{
    size_t count = (size_t)lround(pow((double)choices, (double)varied));
    uint8_t *inputs = allocate(n * count * format->size), *result = allocate(count * format->size);
    for (size_t i = 0; i < count; i++)
        for (size_t who = 0, rest = i; who < n; who++, rest /= choices) {
            double identity = op == EM_HEAR_SUM ? -0.0 : 1;
            set(format, inputs, who * count + i, who < varied ? values[rest % choices] : identity);
        }
    em_hear_scheme scheme = scheme_for(op, EM_HEAR_REAL, format->size, n);
    hear_allreduce(&scheme, inputs, count, 1, result);
    for (size_t i = 0; i < count; i++) {
        double expected = get(format, inputs, i);
        for (size_t who = 1; who < varied; who++)
            expected = ordinary(format, op, expected, get(format, inputs, who * count + i));
        CHECK(same(get(format, result, i), expected));
    }
    free(inputs);
    free(result);
}

static void check_special_values(const struct format *format, em_hear_op op)
{
    double tiny = format->smallest, huge = format->largest;
    double normal = ldexp(1, format->min_exponent - 1);
    double half_step = ldexp(1, format->max_exponent - format->digits - 1);
    const double pairs[] = {0,         -0.0,
                            INFINITY,  -INFINITY,
                            NAN,       -NAN,
                            1,         -1,
                            tiny,      -tiny,
                            normal,    2,
                            3 * tiny,  normal - tiny,
                            huge,      -huge,
                            half_step, ldexp(1, -format->digits)};
    check_all_choices(format, op, pairs, LENGTH(pairs), 2, 2);

    /* Sums and products of these are representable, so they must be exact. */
    const double triples[] = {0, -0.0, INFINITY, -INFINITY, NAN, 1, -1, 3, -7, 0.625, 101};
    const size_t groups[] = {3, 63, 64, 513};
    for (size_t i = 0; i < LENGTH(groups); i++)
        check_all_choices(format, op, triples, LENGTH(triples), 3, groups[i]);
}

/* Many products of these lie exactly between two floats, and must go to the even one. */
static void check_ties(const struct format *format)
{
    double factors[40];
    for (size_t i = 0; i < LENGTH(factors); i++)
        factors[i] =
            ldexp(1, format->digits / 2) * (format->size == 4 ? 1 : 1.5) + 2 * (double)i + 1;
    const size_t groups[] = {2, 3, 8, format->size == 4 ? 63 : 16};
    for (size_t i = 0; i < LENGTH(groups); i++)
        check_all_choices(format, EM_HEAR_PROD, factors, LENGTH(factors), 2, groups[i]);
}

/* With the same value everywhere, carries and counts reach the top of their fields. */
static void check_full_lanes(const struct format *format, size_t n)
{
    double below_2 = 2 - ldexp(1, 1 - format->digits);
    const double values[] = {below_2, -below_2, INFINITY, -INFINITY,       NAN,
                             0,       -0.0,     -1,       format->largest, format->smallest};
    size_t count = LENGTH(values);
    uint8_t *inputs = allocate(n * count * format->size), *result = allocate(count * format->size);
    for (size_t i = 0; i < n * count; i++)
        set(format, inputs, i, values[i % count]);

    em_hear_scheme sum = scheme_for(EM_HEAR_SUM, EM_HEAR_REAL, format->size, n);
    hear_allreduce(&sum, inputs, count, 1, result);
    for (size_t i = 0; i < count; i++)
        CHECK(same(get(format, result, i), ordinary(format, EM_HEAR_PROD, values[i], (double)n)));

    em_hear_scheme product = scheme_for(EM_HEAR_PROD, EM_HEAR_REAL, format->size, n);
    hear_allreduce(&product, inputs, count, 1, result);
    for (size_t i = 2; i < count; i++)
        CHECK(same(get(format, result, i),
                   ordinary(format, EM_HEAR_PROD, pow(values[i], (double)n), 1)));
    free(inputs);
    free(result);
}

static void check_complex(void)
{
    const double inputs[2][4] = {{1, 1e300, -0.0, INFINITY}, {1e-3, 1e300, -0.0, 1}};
    double result[4];
    em_hear_scheme scheme = scheme_for(EM_HEAR_SUM, EM_HEAR_COMPLEX, 2 * sizeof(double), 2);
    hear_allreduce(&scheme, inputs, 2, 1, result);
    for (size_t i = 0; i < LENGTH(result); i++)
        CHECK(same(result[i], inputs[0][i] + inputs[1][i]));
}

int main(void)
{
    const size_t limits[] = {2, 63, 64, 65, 512, 513, EM_HEAR_MAX_PARTICIPANTS};
    for (const struct format *format = formats; format < formats + LENGTH(formats); format++) {
        for (enum style style = POSITIVE; style < FACTORS; style++)
            check_accuracy(format, EM_HEAR_SUM, style);
        check_accuracy(format, EM_HEAR_PROD, FACTORS);
        check_special_values(format, EM_HEAR_SUM);
        check_special_values(format, EM_HEAR_PROD);
        check_ties(format);
        for (size_t i = 0; i < LENGTH(limits); i++)
            check_full_lanes(format, limits[i]);
    }
    check_complex();
    return 0;
}
