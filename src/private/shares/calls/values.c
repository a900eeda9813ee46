/* The calls that take values in and give them out. */
#include <string.h>

#include "private/errors.h"
#include "private/federation/value_type.h"
#include "private/shares/calls/operation.h"
#include "private/shares/encoding.h"
#include "private/shares/protocols/linear.h"
#include "private/shares/protocols/sharing.h"
#include "private/shares/protocols/task.h"
#include "private/shares/store.h"

static bool shape_of_type(em_share_operation *op, MPI_Count count, MPI_Datatype type,
                          em_shape *shape)
{
    const em_value_type *value = em_value_type_of(type);
    if (value && value->kind == EM_VALUE_LOGICAL && value->size == 1) {
        *shape = em_bits((size_t)count, 1);
    } else if (value && value->size == 8 &&
               (value->kind == EM_VALUE_SIGNED || value->kind == EM_VALUE_REAL)) {
        *shape = em_integers((size_t)count);
        shape->fraction = value->kind == EM_VALUE_REAL ? op->trio->fraction : 0;
    } else {
        return em_operation_refuse(op, MPI_ERR_TYPE,
                                   "the type must be MPI_INT64_T, MPI_DOUBLE or MPI_C_BOOL");
    }
    return em_operation_check_count(op, count);
}

static bool shape_of_bits(em_share_operation *op, MPI_Count count, int width, em_shape *shape)
{
    *shape = em_bits((size_t)count, (unsigned)width);
    if (width < 1 || width > EM_BITS_MAX_WIDTH)
        return em_operation_refuse(op, MPI_ERR_ARG, "the width must be from 1 to %d, not %d",
                                   EM_BITS_MAX_WIDTH, width);
    return em_operation_check_count(op, count);
}

static bool check_party(em_share_operation *op, int party)
{
    return (party >= 0 && party < op->federation->parties) ||
           em_operation_refuse(op, MPI_ERR_RANK, "there is no party %d: the last is %d", party,
                               op->federation->parties - 1);
}

static bool check_buffer(em_share_operation *op, const em_shape *shape, const void *values)
{
    return values || shape->count == 0 ||
           em_operation_refuse(op, MPI_ERR_BUFFER, "the pointer to the values is NULL");
}

static bool refuse_misfit(em_share_operation *op, const char *whose, const em_shape *shape)
{
    return em_operation_refuse(
        op, MPI_ERR_ARG,
        "a value of %s is not a number below 2^%u in size. Scale the values, "
        "or lower the info key 'fraction_bits'",
        whose, EM_FIXED_BITS - shape->fraction);
}

/* From the owner's rank 0 to its lanes, through `buffer`. */
static void scatter(em_trio *trio, const em_shape *shape, const void *values, uint64_t *own,
                    uint64_t *buffer)
{
    const em_federation *federation = trio->federation;
    size_t each = em_blocks_in_a_message(shape) * EM_BLOCK_ELEMENTS;
    for (int lane = 0; lane < trio->lanes; lane++) {
        em_range range = em_lane_range(trio, shape->count, lane);
        for (size_t done = 0; done < range.count; done += each) {
            em_range part = {range.first + done, em_min_size(each, range.count - done)};
            int words = (int)em_shape_words(shape, part.count);
            uint64_t *out = lane == trio->lane ? own + em_shape_words(shape, done) : buffer;
            if (federation->rank == 0)
                em_plain_encode(out, shape, values, part);
            if (federation->rank == 0 && lane != trio->lane)
                MPI_Send(out, words, MPI_UINT64_T, federation->holders[lane], 0, federation->comm);
            else if (federation->rank != 0 && lane == trio->lane)
                MPI_Recv(out, words, MPI_UINT64_T, 0, 0, federation->comm, MPI_STATUS_IGNORE);
        }
    }
}

/* Returns whether a value did not fit. Zeros are then shared, which keeps the parties in step. */
static uint64_t give_input(em_share *result, const void *values)
{
    em_trio *trio = result->trio;
    const em_shape *shape = &result->shape;
    size_t words = em_share_words(result);
    size_t buffer_words = trio->federation->ranks > 1 ? EM_TRIO_WORDS + shape->width : 0;
    size_t room = buffer_words + (trio->place == EM_OUTSIDE ? words : 0);
    uint64_t *buffer = em_trio_take_together(trio, room);
    if (!buffer)
        return false;
    uint64_t *own = trio->place == EM_OUTSIDE ? buffer + buffer_words : result->words.first;
    uint64_t misfits = trio->federation->rank == 0 && !em_plain_fit(shape, values);
    em_trio_pool(trio, &misfits, 1);
    if (misfits)
        memset(own, 0, words * sizeof *own);
    else
        scatter(trio, shape, values, own, buffer);
    em_shares_input(result, trio->federation->party, own);
    em_store_give(buffer, room);
    return misfits;
}

/* Tells every rank of every party the owner's word. */
static bool has_misfits(em_trio *trio, int owner, uint64_t misfits)
{
    em_federation *federation = trio->federation;
    for (int party = 0; trio->lane == 0 && party < federation->parties; party++) {
        if (federation->party == owner && party != owner)
            em_trio_send(trio, party, &misfits, 1);
        else if (federation->party != owner && party == owner)
            em_trio_receive(trio, owner, &misfits, 1);
    }
    if (!em_call_sync(federation))
        return false;
    em_trio_pool(trio, &misfits, 1);
    return misfits;
}

static void input(em_share_operation *op, const em_shape *shape, const void *values, int owner)
{
    bool is_owner = op->federation->party == owner;
    op->numbers[0] = owner;
    if (!check_party(op, owner) ||
        (is_owner && op->federation->rank == 0 && !check_buffer(op, shape, values)) ||
        !em_operation_begin(op, shape))
        return;
    uint64_t misfits = 0;
    if (is_owner)
        misfits = give_input(op->made[0], values);
    else
        em_shares_input(op->made[0], owner, NULL);
    if (shape->fraction && has_misfits(op->trio, owner, misfits))
        refuse_misfit(op, op->federation->names[owner], shape);
}

int EMPICH_Share_input(const void *values, MPI_Count count, MPI_Datatype type, int owner,
                       EMPICH_Federation federation, EMPICH_Share *share)
{
    em_share_operation op = {EM_ONE_RESULT(share), .federation = federation};
    em_shape shape = {0};
    if (em_operation_check(&op) && shape_of_type(&op, count, type, &shape))
        input(&op, &shape, values, owner);
    return em_operation_end(&op);
}

int EMPICH_Share_input_bits(const void *values, MPI_Count count, int width, int owner,
                            EMPICH_Federation federation, EMPICH_Share *share)
{
    em_share_operation op = {EM_ONE_RESULT(share), .federation = federation};
    em_shape shape = {0};
    if (em_operation_check(&op) && shape_of_bits(&op, count, width, &shape))
        input(&op, &shape, values, owner);
    return em_operation_end(&op);
}

static void constant(em_share_operation *op, em_shape *shape, const void *values)
{
    shape->is_public = true;
    op->data = values;
    op->data_bytes = shape->count * em_plain_bytes(shape);
    if (!check_buffer(op, shape, values) || !em_operation_check_size(op, shape))
        return;
    if (shape->ring == EM_RING_INTEGERS && !shape->fraction)
        shape->fit = em_integers_fit(values, shape->count, op->trio->fraction);
    if ((em_plain_fit(shape, values) || refuse_misfit(op, "the constant", shape)) &&
        em_operation_begin(op, shape) && op->computes && op->made[0]->held.count)
        em_shares_constant(op->made[0], values);
}

int EMPICH_Share_constant(const void *values, MPI_Count count, MPI_Datatype type,
                          EMPICH_Federation federation, EMPICH_Share *share)
{
    em_share_operation op = {EM_ONE_RESULT(share), .federation = federation,
                             .reach = EM_REACH_NONE};
    em_shape shape = {0};
    if (em_operation_check(&op) && shape_of_type(&op, count, type, &shape))
        constant(&op, &shape, values);
    return em_operation_end(&op);
}

int EMPICH_Share_constant_bits(const void *values, MPI_Count count, int width,
                               EMPICH_Federation federation, EMPICH_Share *share)
{
    em_share_operation op = {EM_ONE_RESULT(share), .federation = federation,
                             .reach = EM_REACH_NONE};
    em_shape shape = {0};
    if (em_operation_check(&op) && shape_of_bits(&op, count, width, &shape))
        constant(&op, &shape, values);
    return em_operation_end(&op);
}

static void reveal(const em_share *vector, int to, uint8_t *values)
{
    em_federation *federation = vector->trio->federation;
    size_t bytes = em_plain_bytes(&vector->shape);
    /* Nothing leaves until every party has asked for this very vector to be revealed. */
    if (em_call_sync(federation))
        em_shares_reveal(vector, to, values);
    bool is_well = em_call_sync(federation);
    if ((to != EMPICH_ALL && to != federation->party) || vector->shape.count == 0)
        return;
    if (!is_well)
        memset(values, 0, vector->shape.count * bytes);
    for (int lane = 0; is_well && federation->ranks > 1 && lane < federation->lanes; lane++) {
        em_range range = em_lane_range(vector->trio, vector->shape.count, lane);
        if (range.count)
            MPI_Bcast_c(values + range.first * bytes, (MPI_Count)range.count * (MPI_Count)bytes,
                        MPI_BYTE, federation->holders[lane], federation->comm);
    }
}

int EMPICH_Share_reveal(EMPICH_Share share, int to, void *values)
{
    em_share_operation op = {.name = __func__,
                             .operands = &share,
                             .operand_count = 1,
                             .takes = EM_TAKES_ANY,
                             .numbers = {to}};
    if (em_operation_check(&op) && (to == EMPICH_ALL || check_party(&op, to)) &&
        ((to != EMPICH_ALL && to != op.federation->party) ||
         check_buffer(&op, &share->shape, values)) &&
        em_operation_begin(&op, &share->shape))
        reveal(share, to, values);
    return em_operation_end(&op);
}

int EMPICH_Share_describe(EMPICH_Share share, MPI_Count *count, MPI_Datatype *type, int *width)
{
    if (!share)
        return em_raise(MPI_COMM_SELF, __func__, MPI_ERR_ARG,
                        &(em_error){"the vector is EMPICH_SHARE_NULL"});
    if (count)
        *count = (MPI_Count)share->shape.count;
    if (type)
        *type = share->shape.ring == EM_RING_BITS ? MPI_BYTE
                : share->shape.fraction           ? MPI_DOUBLE
                                                  : MPI_INT64_T;
    if (width)
        *width = (int)share->shape.width;
    return MPI_SUCCESS;
}

int EMPICH_Share_free(EMPICH_Share *share)
{
    if (share) {
        em_share_free(*share);
        *share = EMPICH_SHARE_NULL;
    }
    return MPI_SUCCESS;
}
