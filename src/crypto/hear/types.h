/* What describes a scheme and its masks, for the headers here and for the loops beneath them. */
#ifndef EM_CRYPTO_HEAR_TYPES_H
#define EM_CRYPTO_HEAR_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crypto/hear/combine.h"
#include "crypto/keystream.h"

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

/* Names one participant's masks for one run of elements. The others' names for that run differ only
 * in `participant`, and no name may be used for masking twice. The operation's key is derived at
 * each use and wiped after it, so this holds no secret. */
typedef struct {
    const em_keystream *group; /* under a key that the participants share and use for no more */
    uint64_t call, start;      /* the operation; start is below 2^63 */
    uint64_t piece;            /* below 2^40 */
    uint32_t slice, participant;
    size_t offset; /* of the run in its slice of the piece, in masked bytes; a multiple of 16 */
} em_hear_masks;

#endif
