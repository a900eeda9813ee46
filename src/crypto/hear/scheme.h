/* A scheme says how one operation on one type is carried in lanes that combine without a key. It
 * depends on the operation, the type and the number of participants, and never on the data, because
 * the choice shows on the wire. */
#ifndef EM_CRYPTO_HEAR_SCHEME_H
#define EM_CRYPTO_HEAR_SCHEME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crypto/hear/combine.h"

/* Counts of participants travel in 16 bits. */
#define EM_HEAR_MAX_PARTICIPANTS 65535

typedef enum {
    EM_HEAR_SUM,
    EM_HEAR_PROD,
    EM_HEAR_BXOR,
    EM_HEAR_LAND,
    EM_HEAR_LOR,
    EM_HEAR_LXOR,
} em_hear_op;

typedef enum {
    EM_HEAR_INTEGER, /* of either sign, or a logical: 1, 2, 4 or 8 bytes */
    EM_HEAR_REAL,    /* IEEE binary32 or binary64 */
    EM_HEAR_COMPLEX, /* two of those */
} em_hear_kind;

typedef struct {
    em_hear_kind kind;
    size_t size;
    /* For the logical operations: 0 and 1 in C. Any input but `false_value` counts as true. */
    int64_t false_value, true_value;
} em_hear_type;

typedef struct {
    em_hear_op op;
    em_hear_type type;
    uint32_t participants;
    const struct em_hear_encoding *encoding;
    em_hear_lane lane;
    size_t lanes;       /* in one element */
    size_t masked_size; /* bytes of one masked element */
    size_t scale_size;  /* bytes of one lane's scale; 0 if the scheme has no scales */
} em_hear_scheme;

/* False if no encoding serves this operation, type and number of participants. */
bool em_hear_scheme_init(em_hear_scheme *scheme, em_hear_op op, const em_hear_type *type,
                         size_t participants);

/* For a scheme with scales (float sums): writes one unsigned scale per lane of `count` elements.
 * The participants must take their element-wise maximum before masking. Scales reveal exponents, so
 * they must travel encrypted. */
void em_hear_measure(const em_hear_scheme *scheme, const void *values, void *scales, size_t count);

#endif
