/* The calls that rearrange vectors. */
#include "private/shares/calls/operation.h"
#include "private/shares/protocols/arrange.h"

static void arrange(em_share_operation *op, size_t count, const MPI_Count *indices)
{
    em_shape shape = op->operands[0]->shape;
    shape.count = count;
    for (int i = 0; i < op->operand_count; i++) {
        const em_shape *part = &op->operands[i]->shape;
        shape.is_public &= part->is_public;
        shape.fit = part->fit > shape.fit ? part->fit : shape.fit;
    }
    if ((indices || count == 0) && shape.fit == EM_FIT_NOT_ALL)
        shape.fit = EM_FIT_UNKNOWN;
    if (em_operation_begin(op, &shape) && op->computes)
        em_shares_arrange(op->made[0], op->operand_count, op->operands, indices);
}

static bool check_indices(em_share_operation *op, MPI_Count count, const MPI_Count indices[])
{
    if (count > 0 && !indices)
        return em_operation_refuse(op, MPI_ERR_ARG, "the pointer to the indices is NULL");
    for (MPI_Count i = 0; i < count; i++)
        if ((size_t)indices[i] >= op->operands[0]->shape.count)
            return em_operation_refuse(op, MPI_ERR_ARG, "index %lld is outside the %zu elements",
                                       (long long)indices[i], op->operands[0]->shape.count);
    return true;
}

int EMPICH_Share_take(EMPICH_Share a, MPI_Count count, const MPI_Count indices[],
                      EMPICH_Share *taken)
{
    em_share_operation op = {EM_OPERATION(taken, a), .takes = EM_TAKES_ANY,
                             .reach = EM_REACH_OWN_RANKS, .data = indices,
                             .data_bytes = (size_t)count * sizeof *indices};
    if (em_operation_check(&op) && em_operation_check_count(&op, count) &&
        check_indices(&op, count, indices))
        arrange(&op, (size_t)count, indices);
    return em_operation_end(&op);
}

int EMPICH_Share_tile(EMPICH_Share a, MPI_Count times, EMPICH_Share *tiled)
{
    em_share_operation op = {EM_OPERATION(tiled, a), .takes = EM_TAKES_ANY,
                             .reach = EM_REACH_OWN_RANKS};
    if (em_operation_check(&op) && em_operation_check_count(&op, times))
        arrange(&op, em_count_times(a->shape.count, (size_t)times), NULL);
    return em_operation_end(&op);
}

static bool add_up_parts(em_share_operation *op, size_t *count)
{
    const em_shape *first = &op->operands[0]->shape;
    for (int i = 0; i < op->operand_count && *count <= EM_SHARE_MAX_BITS; i++) {
        const em_shape *part = &op->operands[i]->shape;
        if (part->ring != first->ring || part->width != first->width ||
            part->fraction != first->fraction)
            return em_operation_refuse(op, MPI_ERR_TYPE,
                                       "part %d differs in kind or width from the first", i);
        *count += part->count;
    }
    return true;
}

int EMPICH_Share_concatenate(int count, const EMPICH_Share parts[], EMPICH_Share *whole)
{
    em_share_operation op = {EM_ONE_RESULT(whole),       .operands = parts,
                             .operand_count = count,     .takes = EM_TAKES_ANY,
                             .lengths_may_differ = true, .reach = EM_REACH_OWN_RANKS};
    size_t elements = 0;
    if (em_operation_check(&op) && add_up_parts(&op, &elements))
        arrange(&op, elements, NULL);
    return em_operation_end(&op);
}
