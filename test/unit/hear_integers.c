/* HEAR's integer and logical results are those of plain arithmetic, bit for bit. */
#include <endian.h>

#include "../support/hear_group.h"

static uint64_t load(const uint8_t *from, size_t size)
{
    uint64_t value = 0;
    memcpy((uint8_t *)&value + (BYTE_ORDER == BIG_ENDIAN ? 8 - size : 0), from, size);
    return value;
}

static void store(uint8_t *to, size_t size, uint64_t value)
{
    memcpy(to, (uint8_t *)&value + (BYTE_ORDER == BIG_ENDIAN ? 8 - size : 0), size);
}

static uint64_t truncated(uint64_t value, size_t size)
{
    return size < 8 ? value & ~(UINT64_MAX << 8 * size) : value;
}

static uint64_t apply(const em_hear_scheme *scheme, uint64_t a, uint64_t b)
{
    uint64_t no = truncated((uint64_t)scheme->type.false_value, scheme->type.size);
    uint64_t yes = (uint64_t)scheme->type.true_value;
    const uint64_t results[] = {
        [EM_HEAR_SUM] = a + b,
        [EM_HEAR_PROD] = a * b,
        [EM_HEAR_BXOR] = a ^ b,
        [EM_HEAR_LAND] = a != no && b != no ? yes : no,
        [EM_HEAR_LOR] = a != no || b != no ? yes : no,
        [EM_HEAR_LXOR] = (a != no) != (b != no) ? yes : no,
    };
    return truncated(results[scheme->op], scheme->type.size);
}

/* Each element has a style, so that long products are not all zero nor long ANDs all false. */
static uint64_t draw(size_t element, size_t who, size_t n, size_t size)
{
    uint64_t top = truncated(UINT64_MAX, size) / 2 + 1, any = next_random();
    const uint64_t styles[] = {
        any,
        any | 1,
        0,
        UINT64_MAX,
        top,
        top - 1,
        who == element % n ? 0 : any | 1,
        who == element % n ? top : 0,
        who == element % n ? (any | 1) << next_random() % (8 * size) : any | 1,
        who < 2 ? (any | 1) << next_random() % (5 * size) : any | 1,
        any % 2,
    };
    return styles[element % LENGTH(styles)];
}

static void check(const em_hear_scheme *scheme, size_t count)
{
    size_t size = scheme->type.size, n = scheme->participants;
    uint8_t *inputs = allocate(n * count * size + 1), *result = allocate(count * size + 3);
    for (size_t who = 0; who < n; who++)
        for (size_t i = 0; i < count; i++)
            store(inputs + 1 + (who * count + i) * size, size, draw(i, who, n, size));
    hear_allreduce(scheme, inputs + 1, count, 1, result + 3);
    for (size_t i = 0; i < count; i++) {
        uint64_t expected = load(inputs + 1 + i * size, size);
        for (size_t who = 1; who < n; who++)
            expected = apply(scheme, expected, load(inputs + 1 + (who * count + i) * size, size));
        CHECK(load(result + 3 + i * size, size) == expected);
    }
    free(inputs);
    free(result);
}

static void check_operation(em_hear_op op, size_t size)
{
    em_hear_scheme pair = scheme_for(op, EM_HEAR_INTEGER, size, 2);
    for (size_t count = 0; count <= 130; count++)
        check(&pair, count);
    check(&pair, 10007);

    const size_t groups[] = {3, 8, 255, 256, 257, 512};
    for (size_t i = 0; i < LENGTH(groups); i++) {
        em_hear_scheme scheme = scheme_for(op, EM_HEAR_INTEGER, size, groups[i]);
        check(&scheme, 99);
    }

    /* Some Fortran compilers write true as -1. */
    em_hear_scheme fortran;
    CHECK(em_hear_scheme_init(&fortran, op, &(em_hear_type){EM_HEAR_INTEGER, size, 0, -1}, 3));
    check(&fortran, 99);
}

static void check_in_place(void)
{
    enum { COUNT = 3000 };
    static uint32_t values[2][COUNT];
    em_hear_scheme scheme = scheme_for(EM_HEAR_SUM, EM_HEAR_INTEGER, 4, 2);
    em_hear_run run = {&scheme, {.group = group_key(), .piece = 5, .slice = 7}, COUNT, NULL};
    for (uint32_t who = 0; who < 2; who++) {
        for (uint32_t i = 0; i < COUNT; i++)
            values[who][i] = i;
        run.masks.participant = who;
        em_hear_mask(&run, values[who], values[who]);
    }
    em_hear_combiner(scheme.lane)(values[0], values[1], values[1], COUNT);
    em_hear_unmask(&run, values[1], values[1]);
    for (uint32_t i = 0; i < COUNT; i++)
        CHECK(values[1][i] == 2 * i);
}

static bool serves(em_hear_op op, em_hear_kind kind, size_t size, size_t n)
{
    em_hear_scheme scheme;
    return em_hear_scheme_init(&scheme, op, &(em_hear_type){kind, size, 0, 1}, n);
}

int main(void)
{
    for (em_hear_op op = EM_HEAR_SUM; op <= EM_HEAR_LXOR; op++) {
        for (size_t size = 1; size <= 8; size *= 2)
            check_operation(op, size);
        em_hear_scheme largest = scheme_for(op, EM_HEAR_INTEGER, 8, EM_HEAR_MAX_PARTICIPANTS);
        check(&largest, 11);
    }
    check_in_place();

    CHECK(!serves(EM_HEAR_SUM, EM_HEAR_INTEGER, 4, EM_HEAR_MAX_PARTICIPANTS + 1));
    CHECK(!serves(EM_HEAR_SUM, EM_HEAR_INTEGER, 3, 2));
    CHECK(!serves(EM_HEAR_SUM, EM_HEAR_INTEGER, 16, 2));
    CHECK(!serves(EM_HEAR_SUM, EM_HEAR_REAL, 16, 2));
    CHECK(!serves(EM_HEAR_LOR, EM_HEAR_REAL, 4, 2));
    CHECK(!serves(EM_HEAR_PROD, EM_HEAR_COMPLEX, 8, 2));
    return 0;
}
