/* A unit is a short type signature. All the data of a call is some number of one unit.
 * The model holds data packed: field after field, with no padding. */
#ifndef EM_RANDOM_UNIT_H
#define EM_RANDOM_UNIT_H

#include "step.h"

/* What the built-in operations make of a unit. */
enum family {
    SIGNED = 1,
    UNSIGNED = 2,
    REAL = 4,
    COMPLEX = 8,
    LOGICAL = 16,
    BYTE = 32,
    PAIR = 64,
    MIXED = 128, /* no predefined type */
    ANY_FAMILY = 255,
};

struct unit {
    const char *name;
    MPI_Datatype type;
    enum family family;
    struct field {
        MPI_Datatype type;
        int offset, size;
    } fields[3];
};

/* `families` is a set of enum family. */
const struct unit *roll_unit(struct dice *dice, unsigned families);
int unit_fields(const struct unit *unit);
int unit_size(const struct unit *unit);
int unit_alignment(const struct unit *unit);

/* How many units each of `blocks` blocks has. The number usually has several divisors. */
long roll_units(struct dice *dice, const struct unit *unit, int blocks);

/* Packed data that depends on the dice alone, so any rank can tell what another sends. */
void content_prepare(void);
unsigned char *content(struct dice dice, long bytes);

#endif
