#include "unit.h"

#include <stdint.h>
#include <string.h>

// clang-format off
#define SCALAR(type, c, family) {#type, type, family, {{type, 0, sizeof(c)}}}
#define TWO(type, family, first, first_c, second, second_c)                                        \
    {#type, type, family, {{first, 0, sizeof(first_c)},                                            \
                           {second, offsetof(struct { first_c a; second_c b; }, b), sizeof(second_c)}}}
// clang-format on

static const struct unit units[] = {
    SCALAR(MPI_INT, int, SIGNED),
    SCALAR(MPI_SHORT, short, SIGNED),
    SCALAR(MPI_LONG, long, SIGNED),
    SCALAR(MPI_INT8_T, int8_t, SIGNED),
    SCALAR(MPI_UNSIGNED, unsigned, UNSIGNED),
    SCALAR(MPI_UINT16_T, uint16_t, UNSIGNED),
    SCALAR(MPI_UINT64_T, uint64_t, UNSIGNED),
    SCALAR(MPI_FLOAT, float, REAL),
    SCALAR(MPI_DOUBLE, double, REAL),
    SCALAR(MPI_C_BOOL, bool, LOGICAL),
    SCALAR(MPI_BYTE, char, BYTE),
    TWO(MPI_C_DOUBLE_COMPLEX, COMPLEX, MPI_DOUBLE, double, MPI_DOUBLE, double),
    TWO(MPI_2INT, PAIR, MPI_INT, int, MPI_INT, int),
    TWO(MPI_FLOAT_INT, PAIR, MPI_FLOAT, float, MPI_INT, int),
    TWO(MPI_DOUBLE_INT, PAIR, MPI_DOUBLE, double, MPI_INT, int),
    TWO(MPI_SHORT_INT, PAIR, MPI_SHORT, short, MPI_INT, int),
    TWO(MPI_LONG_INT, PAIR, MPI_LONG, long, MPI_INT, int),
    {"{char, double}", MPI_DATATYPE_NULL, MIXED, {{MPI_CHAR, 0, 1}, {MPI_DOUBLE, 8, 8}}},
    {"{double, int, short}",
     MPI_DATATYPE_NULL,
     MIXED,
     {{MPI_DOUBLE, 0, 8}, {MPI_INT, 8, 4}, {MPI_SHORT, 12, 2}}},
};

const struct unit *roll_unit(struct dice *dice, unsigned families)
{
    for (;;) {
        const struct unit *unit = &PICK(dice, units);
        if (unit->family & families)
            return unit;
    }
}

int unit_fields(const struct unit *unit)
{
    return !unit->fields[1].size ? 1 : !unit->fields[2].size ? 2 : 3;
}

int unit_size(const struct unit *unit)
{
    return unit->fields[0].size + unit->fields[1].size + unit->fields[2].size;
}

int unit_alignment(const struct unit *unit)
{
    int first = unit->fields[0].size, second = unit->fields[1].size;
    return first > second ? first : second;
}

long roll_units(struct dice *dice, const struct unit *unit, int blocks)
{
    static const int factors[] = {1, 1, 2, 6, 12};
    long bytes = roll_bytes(dice, blocks), factor = PICK(dice, factors);
    long group = factor * unit_size(unit);
    return bytes <= 0 ? 0 : (bytes + group - 1) / group * factor;
}

/* Its length is prime, so data that lands in the wrong place differs from what belongs there. */
static unsigned char pool[65521];

void content_prepare(void)
{
    struct dice dice = {{1, 2, 3}};
    for (int i = 0; i < COUNT(pool); i++)
        pool[i] = roll(&dice, 256);
}

unsigned char *content(struct dice dice, long bytes)
{
    unsigned char *data = NEW(unsigned char, bytes);
    for (long done = 0, from = roll(&dice, COUNT(pool)); done < bytes; from = 0) {
        long length = COUNT(pool) - from < bytes - done ? COUNT(pool) - from : bytes - done;
        memcpy(data + done, pool + from, length);
        done += length;
    }
    return data;
}
