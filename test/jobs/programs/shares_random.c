/* Random programs on shares, beside plain arithmetic. Each step's result is revealed and compared.
 */
#include <math.h>

#include "shares.h"

typedef enum { INTEGERS, FIXED, BITS } kind;
__extension__ typedef __int128 wide;

typedef struct {
    EMPICH_Share share;
    kind kind;
    int width;
    size_t count;
    uint64_t *plain;
} value;

enum { POOL = 12 };
static value pool[POOL];
static size_t length; /* of the vectors in the pool */
static int fraction;

static value blank(kind kind, int width, size_t count)
{
    return (value){NULL, kind, width, count, allocate(count, sizeof(uint64_t))};
}

static void discard(value *v)
{
    EMPICH_Share_free(&v->share);
    free(v->plain);
    v->plain = NULL;
}

static uint64_t low_bits(uint64_t word, int width)
{
    return word & UINT64_MAX >> (64 - width);
}

static size_t bytes_of(const value *v)
{
    return (size_t)(v->width + 7) / 8;
}

/* As a program would hold the values. */
static uint8_t *laid_out(const value *v)
{
    uint8_t *values = allocate(v->count, bytes_of(v));
    for (size_t i = 0; i < v->count; i++) {
        double real = ldexp((double)(int64_t)v->plain[i], -fraction);
        memcpy(values + i * bytes_of(v), v->kind == FIXED ? (void *)&real : &v->plain[i],
               bytes_of(v));
    }
    return values;
}

static void verify(const value *v, const char *made_by)
{
    int to = (int)below((size_t)parties + 1) - 1;
    bool is_told = to == EMPICH_ALL || to == party;
    uint8_t *wanted = laid_out(v), *found = allocate(v->count, bytes_of(v));
    EMPICH_Share_reveal(v->share, to, is_told ? found : NULL);
    expect(!is_told || memcmp(wanted, found, v->count * bytes_of(v)) == 0, made_by, __func__,
           __LINE__);
    EXPECT(found[v->count * bytes_of(v)] == 0);
    free(wanted);
    free(found);
}

/* Fixed-point values and small integers have `bits` bits at most, beside the sign. */
static value fresh(kind kind, int width, size_t count, int bits)
{
    value v = blank(kind, width, count);
    for (size_t i = 0; i < count; i++)
        v.plain[i] = kind == BITS ? low_bits(edgy_word(), width)
                                  : (uint64_t)((int64_t)edgy_word() >> (63 - bits));
    uint8_t *values = laid_out(&v);
    MPI_Datatype type = kind == BITS ? MPI_C_BOOL : kind == FIXED ? MPI_DOUBLE : MPI_INT64_T;
    MPI_Count n = (MPI_Count)count;
    int owner = (int)below((size_t)parties + 1) - 1;
    if (owner < 0 && kind == BITS)
        EMPICH_Share_constant_bits(values, n, width, federation, &v.share);
    else if (owner < 0)
        EMPICH_Share_constant(values, n, type, federation, &v.share);
    else if (kind == BITS && width > 1)
        EMPICH_Share_input_bits(values, n, width, owner, federation, &v.share);
    else
        v.share = input(values, count, type, owner);
    free(values);
    return v;
}

static void keep(value v, const char *made_by)
{
    verify(&v, made_by);
    if (v.count != length) {
        discard(&v);
        return;
    }
    value *slot = &pool[below(POOL)];
    discard(slot);
    *slot = v;
}

static bool fits(const value *v, int bits)
{
    for (size_t i = 0; v->kind != BITS && i < v->count; i++)
        if (((int64_t)v->plain[i] >> bits) + 1 > 1 || (int64_t)v->plain[i] >> bits < -1)
            return false;
    return true;
}

/* An earlier result if one is suitable, and otherwise a new input. */
static value pick(kind kind, int width, int bits)
{
    static value spares[4];
    static size_t next_spare;
    const value *v = &pool[below(POOL)];
    for (int tries = 0; tries < POOL; tries++, v = &pool[below(POOL)])
        if (v->plain && v->kind == kind && v->width == width && fits(v, bits))
            return *v;
    value *spare = &spares[next_spare++ % 4];
    discard(spare);
    *spare = fresh(kind, width, length, bits);
    return *spare;
}

static value integers(void)
{
    return pick(INTEGERS, 64, 63);
}

static value bits(int width)
{
    return pick(BITS, width, 0);
}

static int some_width(void)
{
    return (int[]){1, 1, 8, 64, 1 + (int)below(64)}[below(5)];
}

/* Any integers, or a mix with fixed point that a double holds exactly. */
static kind pick_numbers(value *a, value *b)
{
    size_t mix = below(6);
    *a = mix > 2 ? integers() : mix == 1 ? pick(INTEGERS, 64, 50 - fraction) : pick(FIXED, 64, 50);
    *b = mix > 2 ? integers() : mix == 2 ? pick(INTEGERS, 64, 50 - fraction) : pick(FIXED, 64, 50);
    return mix > 2 ? INTEGERS : FIXED;
}

static uint64_t as(kind kind, const value *v, size_t i)
{
    return kind == FIXED && v->kind == INTEGERS ? v->plain[i] << fraction : v->plain[i];
}

#define KEEP(kind, width, count, call, expression)                                                 \
    do {                                                                                           \
        value r = blank(kind, width, count);                                                       \
        EXPECT((call) == MPI_SUCCESS);                                                             \
        for (size_t i = 0; i < (count); i++)                                                       \
            r.plain[i] = low_bits((uint64_t)(expression), width);                                  \
        keep(r, #call);                                                                            \
    } while (0)

static void add_or_compare(void)
{
    value a, b;
    kind k = pick_numbers(&a, &b);
    switch (below(4)) {
    case 0:
        KEEP(k, 64, length, EMPICH_Share_add(a.share, b.share, &r.share),
             as(k, &a, i) + as(k, &b, i));
        break;
    case 1:
        KEEP(k, 64, length, EMPICH_Share_subtract(a.share, b.share, &r.share),
             as(k, &a, i) - as(k, &b, i));
        break;
    case 2:
        KEEP(INTEGERS, 64, length, EMPICH_Share_less(a.share, b.share, &r.share),
             (int64_t)as(k, &a, i) < (int64_t)as(k, &b, i));
        break;
    default:
        KEEP(INTEGERS, 64, length, EMPICH_Share_equal(a.share, b.share, &r.share),
             as(k, &a, i) == as(k, &b, i));
    }
}

static void select_lesser(void)
{
    value a, b, x = integers(), y = integers();
    kind k = pick_numbers(&a, &b);
    EMPICH_Share flags;
    EMPICH_Share_less(x.share, y.share, &flags);
    KEEP(k, 64, length, EMPICH_Share_select(flags, a.share, b.share, &r.share),
         as(k, (int64_t)x.plain[i] < (int64_t)y.plain[i] ? &a : &b, i));
    EMPICH_Share_free(&flags);
}

/* `r` has the products before truncation. Either neighbour will do, unless one is exact. */
static void keep_products(value r, const value *a, const value *b)
{
    if (a->kind == FIXED && b->kind == FIXED) {
        double *found = allocate(r.count, sizeof *found);
        EMPICH_Share_reveal(r.share, EMPICH_ALL, found);
        for (size_t i = 0; i < r.count; i++) {
            int64_t units = (int64_t)ldexp(found[i], fraction);
            wide error = (wide)units * ((wide)1 << fraction) - (int64_t)r.plain[i];
            EXPECT(error < (wide)1 << fraction && -error < (wide)1 << fraction);
            r.plain[i] = (uint64_t)units;
        }
        free(found);
    }
    keep(r, "a product");
}

/* Sums of `terms` products of these stay in range, and come near its end. */
static int factor_bits(kind a, kind b, size_t terms)
{
    int spare = a == FIXED && b == FIXED ? 61 : 52;
    return a == INTEGERS && b == INTEGERS
               ? 63
               : (spare - (int)ceil(log2((double)terms + 0.5) - 0.6)) / 2;
}

static void multiply(void)
{
    kind ka = below(2), kb = below(2);
    int most = factor_bits(ka, kb, 1);
    value a = pick(ka, 64, most), b = pick(kb, 64, most), r = blank(ka | kb, 64, length);
    EMPICH_Share_multiply(a.share, b.share, &r.share);
    for (size_t i = 0; i < length; i++)
        r.plain[i] = a.plain[i] * b.plain[i];
    keep_products(r, &a, &b);
}

static void sum_and_dot(void)
{
    kind ka = below(2), kb = below(2);
    int most = factor_bits(ka, kb, length);
    value a = pick(ka, 64, most), b = pick(kb, 64, most);
    value dot = blank(ka | kb, 64, 1), sum = blank(ka, 64, 1);
    EMPICH_Share_dot(a.share, b.share, &dot.share);
    EMPICH_Share_sum(a.share, &sum.share);
    for (size_t i = 0; i < length; i++) {
        dot.plain[0] += a.plain[i] * b.plain[i];
        sum.plain[0] += a.plain[i];
    }
    keep_products(dot, &a, &b);
    keep(sum, "a sum");
}

static void multiply_matrices(void)
{
    size_t size[3] = {below(12), below(12), below(12)};
    size[below(3)] = below(600);
    size[below(3)] = below(150);
    size_t rows = size[0], inner = size[1], columns = size[2];
    kind ka = below(2), kb = below(2);
    int most = factor_bits(ka, kb, inner);
    value a = fresh(ka, 64, rows * inner, most), b = fresh(kb, 64, inner * columns, most);
    value r = blank(ka | kb, 64, rows * columns);
    EMPICH_Share_matmul(a.share, b.share, (MPI_Count)rows, (MPI_Count)inner, (MPI_Count)columns,
                        &r.share);
    for (size_t i = 0; i < r.count; i++)
        for (size_t k = 0; k < inner; k++)
            r.plain[i] += a.plain[i / columns * inner + k] * b.plain[k * columns + i % columns];
    keep_products(r, &a, &b);
    discard(&a);
    discard(&b);
}

static void logic(void)
{
    int width = some_width();
    value a = bits(width), b = bits(width);
    size_t gate = below(4);
    if (gate == 0)
        KEEP(BITS, width, length, EMPICH_Share_not(a.share, &r.share), ~a.plain[i]);
    else if (gate == 1)
        KEEP(BITS, width, length, EMPICH_Share_xor(a.share, b.share, &r.share),
             a.plain[i] ^ b.plain[i]);
    else
        KEEP(BITS, width, length, EMPICH_Share_and(a.share, b.share, &r.share),
             a.plain[i] & b.plain[i]);
}

static void convert(void)
{
    int width = some_width(), shift = (int)below(64);
    value a;
    switch (below(5)) {
    case 0:
        a = integers();
        KEEP(BITS, width, length, EMPICH_Share_to_bits(a.share, width, &r.share), a.plain[i]);
        break;
    case 1:
        a = bits(width);
        KEEP(INTEGERS, 64, length, EMPICH_Share_from_bits(a.share, &r.share), a.plain[i]);
        break;
    case 2:
        a = integers();
        KEEP(INTEGERS, 64, length, EMPICH_Share_truncate(a.share, shift, &r.share),
             (int64_t)a.plain[i] >> shift);
        break;
    case 3:
        a = pick(FIXED, 64, 52);
        KEEP(INTEGERS, 64, length, EMPICH_Share_convert(a.share, MPI_INT64_T, &r.share),
             (int64_t)a.plain[i] >> fraction);
        break;
    default:
        a = pick(INTEGERS, 64, 52 - fraction);
        KEEP(FIXED, 64, length, EMPICH_Share_convert(a.share, MPI_DOUBLE, &r.share),
             a.plain[i] << fraction);
    }
}

static void arrange(void)
{
    value a = below(2) ? integers() : bits(some_width());
    value b = fresh(a.kind, a.width, below(200), 63);
    size_t times = below(4), count = length ? (below(2) ? length : below(2 * length)) : 0;
    MPI_Count *indices = allocate(count, sizeof *indices);
    for (size_t i = 0; i < count; i++)
        indices[i] = (MPI_Count)below(length);
    size_t way = below(3);
    if (way == 0)
        KEEP(a.kind, a.width, count,
             EMPICH_Share_take(a.share, (MPI_Count)count, indices, &r.share), a.plain[indices[i]]);
    else if (way == 1)
        KEEP(a.kind, a.width, times * length,
             EMPICH_Share_tile(a.share, (MPI_Count)times, &r.share), a.plain[i % length]);
    else
        KEEP(a.kind, a.width, length + 2 * b.count,
             EMPICH_Share_concatenate(3, (EMPICH_Share[]){b.share, a.share, b.share}, &r.share),
             i < b.count            ? b.plain[i]
             : i < b.count + length ? a.plain[i - b.count]
                                    : b.plain[i - b.count - length]);
    free(indices);
    discard(&b);
}

int main(int argc, char **argv)
{
    void (*const steps[])(void) = {add_or_compare, add_or_compare, select_lesser,     multiply,
                                   sum_and_dot,    logic,          multiply_matrices, convert,
                                   convert,        arrange};
    join(argc, argv);
    fraction = (int)setting("fraction_bits", 16);
    random_state = (uint64_t)setting("seed", 1);
    for (char *next = argv[3]; *next; next += *next == ',') {
        length = strtoul(next, &next, 10);
        for (long step = setting("steps", 40); step > 0; step--)
            steps[below(sizeof steps / sizeof *steps)]();
        for (int i = 0; i < POOL; i++)
            discard(&pool[i]);
    }
    return leave();
}
