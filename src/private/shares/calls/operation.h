/* What every EMPICH_Share call does around its protocol:
 *
 *   em_share_operation op = {...};
 *   if (em_operation_check(&op) && its own checks && em_operation_begin(&op, shape) && op.computes)
 *       the protocol
 *   return em_operation_end(&op);
 *
 * Each call goes into a running digest, which the next call among the parties compares. So one
 * that sends nothing is checked too, at no cost in rounds. */
#ifndef EM_PRIVATE_SHARES_CALLS_OPERATION_H
#define EM_PRIVATE_SHARES_CALLS_OPERATION_H

#include "private/shares/link.h"
#include "private/shares/vector.h"

#define EM_BITS_MAX_WIDTH (1 << 20)

/* Who works together in a call. */
typedef enum { EM_REACH_PARTIES, EM_REACH_OWN_RANKS, EM_REACH_NONE } em_reach;

typedef enum { EM_TAKES_NUMBERS, EM_TAKES_INTEGERS, EM_TAKES_BITS, EM_TAKES_ANY } em_takes;

typedef struct {
    const char *name;
    em_reach reach;
    em_federation *federation; /* only for a call with no operand */
    em_share *const *operands;
    int operand_count;
    em_takes takes;
    bool lengths_may_differ;
    em_share **results;
    em_share **made; /* room for them until the end, as `results` may be `operands` */
    int result_count;
    int64_t numbers[3]; /* whatever else must agree */
    const void *data;
    size_t data_bytes;

    /* Set along the way. */
    em_trio *trio;
    int made_count;
    bool computes; /* this party is in the trio */
    bool has_begun, has_agreed;
    uint8_t history_before[EM_HASH_BYTES];
    uint64_t vectors_before;
    int error_class;
    em_terms terms;
} em_share_operation;

#define EM_ONE_RESULT(result)                                                                      \
    .name = __func__, .results = (result), .made = (em_share *[1]){0}, .result_count = 1

/* The usual call: its result, and then its operands. */
#define EM_OPERATION(result, ...)                                                                  \
    EM_ONE_RESULT(result),                                                                         \
        .operands = (em_share *const[]){__VA_ARGS__},                                              \
        .operand_count = sizeof((em_share *const[]){__VA_ARGS__}) / sizeof(em_share *)

/* Checks the handles, and the operands' kinds and lengths. */
bool em_operation_check(em_share_operation *op);

bool em_operation_check_count(em_share_operation *op, MPI_Count count);
bool em_operation_check_size(em_share_operation *op, const em_shape *shape);

/* Notes a bad argument, and returns false. Other parties may read the text. */
bool em_operation_refuse(em_share_operation *op, int error_class, const char *format, ...)
    EM_PRINTF(3);

/* Makes a result of each of the `shapes`, and starts the call. A call with no result gives the
 * shape of what it works on. */
bool em_operation_begin(em_share_operation *op, const em_shape shapes[]);

/* Returns MPI_SUCCESS or the raised error. The results are then null. */
int em_operation_end(em_share_operation *op);

/* An overflow gives a count that is too large for any vector. */
static inline size_t em_count_times(size_t a, size_t b)
{
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline em_shape em_integers(size_t count)
{
    return (em_shape){.ring = EM_RING_INTEGERS, .width = 64, .count = count};
}

static inline em_shape em_bits(size_t count, unsigned width)
{
    return (em_shape){.ring = EM_RING_BITS, .width = width, .count = count};
}

#endif
