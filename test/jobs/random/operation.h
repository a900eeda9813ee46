/* Reduction operations, and the model's serial version of each. */
#ifndef EM_RANDOM_OPERATION_H
#define EM_RANDOM_OPERATION_H

#include "layout.h"

struct operation {
    const char *name;
    MPI_Op op; /* MPI_OP_NULL for the two of our own */
    unsigned families;
};

const struct operation *roll_built_in(struct dice *dice);
const struct operation *roll_user_defined(struct dice *dice);

/* The handle of a user-defined operation, for use with one layout until operation_forget. */
MPI_Op operation_create(const struct operation *operation, const struct layout *layout);
void operation_forget(const struct layout *layout);

/* Packed input on which the operation is exact, however the ranks are bracketed. */
unsigned char *operand(const struct operation *operation, const struct unit *unit, struct dice dice,
                       long units);

/* right = left OPERATION right, on packed data. */
void combine(const struct operation *operation, const struct unit *unit, const unsigned char *left,
             unsigned char *right, long units);

#endif
