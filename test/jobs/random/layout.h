/* A random datatype, beside the model's own account of which bytes it covers. */
#ifndef EM_RANDOM_LAYOUT_H
#define EM_RANDOM_LAYOUT_H

#include "unit.h"

struct layout {
    MPI_Datatype type;
    long units;         /* in one element */
    MPI_Aint extent;    /* may be negative, or less than high - low */
    MPI_Aint low, high; /* the bounds of one element's data */
    long run_count;
    struct run {
        MPI_Aint offset, length;
    } * runs; /* in the order of the type map */
    char name[240];
};

/* The unit's predefined type, or a struct of its fields. */
const struct layout *plain_layout(const struct unit *unit);

/* A committed type of `units` units, which may be none. Up to `elements` of it in a row do not
 * overlap. */
const struct layout *roll_layout(struct dice *dice, const struct unit *unit, long units,
                                 long elements);

#endif
