#include "private/shares/calls/operation.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "private/errors.h"
#include "private/federation/background.h"

/* Not in the operation, which every call would then have to clear. */
static _Thread_local em_error refusal;

bool em_operation_refuse(em_share_operation *op, int error_class, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(refusal.text, sizeof refusal.text, format, arguments);
    va_end(arguments);
    op->error_class = error_class;
    return false;
}

static bool find_trio(em_share_operation *op)
{
    for (int i = 0; op->operands && i < op->operand_count && !op->trio; i++)
        op->trio = op->operands[i] ? op->operands[i]->trio : NULL;
    if (op->trio)
        op->federation = op->trio->federation;
    else if (op->federation)
        op->trio = em_trio_of(op->federation, &op->error_class, &refusal);

    if (op->trio) {
        memcpy(op->history_before, op->trio->history, EM_HASH_BYTES);
        op->vectors_before = op->trio->vectors_made;
    }
    if (op->federation)
        return op->trio;
    return em_operation_refuse(op, MPI_ERR_ARG,
                               op->trio       ? "the vector's federation has been left"
                               : op->operands ? "no vector was given, or only EMPICH_SHARE_NULL"
                                              : "the federation or the list of vectors is null");
}

static bool check_kind(em_share_operation *op, const em_shape *shape)
{
    bool is_bits = shape->ring == EM_RING_BITS;
    if (op->takes == EM_TAKES_ANY)
        return true;
    if (is_bits != (op->takes == EM_TAKES_BITS))
        return em_operation_refuse(op, MPI_ERR_TYPE, "it takes %s. Convert with EMPICH_Share_%s",
                                   is_bits ? "numbers, not bits" : "bits, not numbers",
                                   is_bits ? "from_bits" : "to_bits");
    if (op->takes == EM_TAKES_INTEGERS && shape->fraction)
        return em_operation_refuse(op, MPI_ERR_TYPE,
                                   "it takes integers, not fixed point. Use EMPICH_Share_convert");
    return true;
}

bool em_operation_check(em_share_operation *op)
{
    if (!find_trio(op))
        return false;
    if (op->result_count && !op->results)
        return em_operation_refuse(op, MPI_ERR_ARG, "the pointer for the result is NULL");
    for (int i = 0; i < op->operand_count; i++) {
        const em_share *vector = op->operands[i];
        if (!vector)
            return em_operation_refuse(op, MPI_ERR_ARG, "a vector is EMPICH_SHARE_NULL");
        if (vector->trio != op->trio)
            return em_operation_refuse(op, MPI_ERR_ARG, "the vectors are of different federations");
        if (!check_kind(op, &vector->shape))
            return false;
        if (!op->lengths_may_differ && vector->shape.count != op->operands[0]->shape.count)
            return em_operation_refuse(
                op, MPI_ERR_COUNT,
                "the vectors have %zu and %zu elements. EMPICH_Share_tile repeats a short one",
                op->operands[0]->shape.count, vector->shape.count);
    }
    return true;
}

bool em_operation_check_count(em_share_operation *op, MPI_Count count)
{
    return count >= 0 ||
           em_operation_refuse(op, MPI_ERR_COUNT, "the count is %lld", (long long)count);
}

bool em_operation_check_size(em_share_operation *op, const em_shape *shape)
{
    return shape->count <= EM_SHARE_MAX_BITS / shape->width ||
           em_operation_refuse(op, MPI_ERR_COUNT, "a vector may hold 2^56 bits at most");
}

static void record(em_share_operation *op, const em_shape *shape)
{
    struct {
        char name[32];
        int64_t numbers[3];
        uint64_t count, width, fraction, ring, operands[3];
    } entry = {.count = shape->count,
               .width = shape->width,
               .fraction = shape->fraction,
               .ring = shape->ring};
    uint8_t *history = op->trio->history;
    memcpy(entry.name, op->name, em_min_size(strlen(op->name), sizeof entry.name));
    memcpy(entry.numbers, op->numbers, sizeof entry.numbers);
    int i = 0;
    do {
        for (int j = 0; j < 3; j++, i++)
            entry.operands[j] = i < op->operand_count ? op->operands[i]->number : UINT64_MAX;
        em_hash(history, history, EM_HASH_BYTES, &entry, sizeof entry);
    } while (i < op->operand_count);
    if (op->data_bytes)
        em_hash(history, history, EM_HASH_BYTES, op->data, op->data_bytes);
}

static bool begin_call(em_share_operation *op, const em_shape *shape)
{
    op->terms = (em_terms){.name = op->name,
                           .type = shape->ring == EM_RING_BITS ? "bits"
                                   : shape->fraction           ? "fixed point"
                                                               : "int64",
                           .count = shape->count,
                           .lanes = 1};
    while (op->terms.lanes < op->trio->lanes &&
           em_lane_range(op->trio, shape->count, op->terms.lanes).count)
        op->terms.lanes++;
    memcpy(op->terms.digest, op->trio->history, sizeof op->terms.digest);
    op->has_begun = true;
    if (!em_call_begin(op->federation, &op->terms))
        return false;
    em_trio_start_call(op->trio);
    return true;
}

/* A call among the party's ranks alone goes ahead on all of them or on none. */
static bool agree_among_ranks(em_share_operation *op)
{
    uint64_t own = em_load_le(op->trio->history, sizeof own);
    uint64_t sums[] = {op->error_class != MPI_SUCCESS, own};
    op->has_agreed = true;
    if (op->federation->ranks > 1)
        em_background_finish(op->federation); /* a rank may be waiting in one */
    em_trio_pool(op->trio, sums, 2);
    if (op->error_class != MPI_SUCCESS)
        return false;
    if (sums[0] > 0)
        return em_operation_refuse(op, MPI_ERR_OTHER,
                                   "another rank of this party refused the call");
    return sums[1] == own * (uint64_t)op->federation->ranks ||
           em_operation_refuse(op, MPI_ERR_NOT_SAME,
                               "this party's ranks have made different calls, or given different "
                               "vectors or arguments");
}

bool em_operation_begin(em_share_operation *op, const em_shape shapes[])
{
    for (int i = 0; i < op->result_count; i++)
        if (!em_operation_check_size(op, &shapes[i]))
            return false;
    for (; op->made_count < op->result_count; op->made_count++)
        if (!(op->made[op->made_count] = em_share_create(op->trio, shapes[op->made_count])))
            return em_operation_refuse(op, MPI_ERR_NO_MEM, "out of memory for %zu elements",
                                       shapes[0].count);
    record(op, &shapes[0]);
    op->computes = op->trio->place != EM_OUTSIDE;
    if (op->reach == EM_REACH_OWN_RANKS)
        return agree_among_ranks(op);
    return op->reach == EM_REACH_NONE || begin_call(op, &shapes[0]);
}

static int conclude(em_share_operation *op)
{
    if (op->trio && op->federation && op->reach == EM_REACH_OWN_RANKS && !op->has_agreed)
        agree_among_ranks(op);
    int code = op->has_begun ? em_call_end(op->federation) : MPI_SUCCESS;
    if (op->trio) {
        if (op->trio->lacks_memory)
            em_operation_refuse(op, MPI_ERR_NO_MEM, "out of memory");
        op->trio->lacks_memory = op->trio->is_calling = false;
    }
    if (code != MPI_SUCCESS || op->error_class == MPI_SUCCESS)
        return code;
    if (op->federation && op->reach == EM_REACH_PARTIES && !op->has_begun)
        return em_call_refuse(op->federation, op->name, op->error_class, &refusal);
    return em_raise(op->federation ? op->federation->joined : MPI_COMM_SELF, op->name,
                    op->error_class, &refusal);
}

int em_operation_end(em_share_operation *op)
{
    int code = conclude(op);
    /* Ranks give up at different points, so a failed call must leave no trace. */
    if (code != MPI_SUCCESS && op->trio) {
        memcpy(op->trio->history, op->history_before, EM_HASH_BYTES);
        op->trio->vectors_made = op->vectors_before;
    }
    for (int i = 0; code != MPI_SUCCESS && i < op->made_count; i++)
        em_share_free(op->made[i]);
    for (int i = 0; op->results && i < op->result_count; i++)
        op->results[i] = code == MPI_SUCCESS ? op->made[i] : NULL;
    return code;
}
