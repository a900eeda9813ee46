/* The calls that compute on numbers and on bits. */
#include "private/shares/calls/operation.h"
#include "private/shares/encoding.h"
#include "private/shares/protocols/compare.h"
#include "private/shares/protocols/less.h"
#include "private/shares/protocols/linear.h"
#include "private/shares/protocols/products.h"

typedef void binary_protocol(em_share *result, const em_share *a, const em_share *b);

static em_shape joint_shape(const em_share *a, const em_share *b)
{
    em_shape shape = a->shape;
    shape.fraction = em_common_fraction(a, b);
    shape.is_public = a->shape.is_public && b->shape.is_public;
    return shape;
}

static bool start(em_share_operation *op, em_shape shape)
{
    shape.is_public &= op->reach != EM_REACH_PARTIES;
    shape.fit = EM_FIT_UNKNOWN;
    return em_operation_begin(op, &shape) && op->computes;
}

static bool check_pair(em_share_operation *op)
{
    if (!em_operation_check(op))
        return false;
    unsigned a = op->operands[0]->shape.width, b = op->operands[1]->shape.width;
    return a == b || em_operation_refuse(op, MPI_ERR_TYPE, "the widths are %u and %u", a, b);
}

/* Before `a` is brought to a `fraction`. */
static bool check_fit(em_share_operation *op, const em_share *a, unsigned fraction)
{
    return !fraction || a->shape.fit != EM_FIT_NOT_ALL ||
           em_operation_refuse(op, MPI_ERR_ARG,
                               "an integer constant that becomes fixed point must be below 2^%u in "
                               "size. Scale the values, or lower the info key 'fraction_bits'",
                               EM_FIXED_BITS - fraction);
}

static bool check_mix(em_share_operation *op, const em_share *a, const em_share *b)
{
    unsigned fraction = em_common_fraction(a, b);
    return check_fit(op, a, fraction) && check_fit(op, b, fraction);
}

static int combine(em_share_operation *op, binary_protocol *protocol)
{
    const em_share *a = op->operands[0], *b = op->operands[1];
    op->reach = EM_REACH_NONE;
    if (check_pair(op) && check_mix(op, a, b) && start(op, joint_shape(a, b)))
        protocol(op->made[0], a, b);
    return em_operation_end(op);
}

int EMPICH_Share_add(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *sum)
{
    return combine(&(em_share_operation){EM_OPERATION(sum, a, b)}, em_shares_add);
}

int EMPICH_Share_subtract(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *difference)
{
    return combine(&(em_share_operation){EM_OPERATION(difference, a, b)}, em_shares_subtract);
}

int EMPICH_Share_xor(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *result)
{
    return combine(&(em_share_operation){EM_OPERATION(result, a, b), .takes = EM_TAKES_BITS},
                   em_shares_add);
}

static int multiply(em_share_operation *op)
{
    const em_share *a = op->operands[0], *b = op->operands[1];
    if (!check_pair(op))
        return em_operation_end(op);
    if ((a->shape.is_public || b->shape.is_public) && !(a->shape.fraction && b->shape.fraction)) {
        op->reach = EM_REACH_NONE;
        if (start(op, joint_shape(a, b)))
            em_shares_scale(op->made[0], b->shape.is_public ? a : b, b->shape.is_public ? b : a);
    } else if (start(op, joint_shape(a, b))) {
        em_shares_multiply(op->made[0], a, b);
    }
    return em_operation_end(op);
}

int EMPICH_Share_multiply(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *product)
{
    return multiply(&(em_share_operation){EM_OPERATION(product, a, b)});
}

int EMPICH_Share_and(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *result)
{
    return multiply(&(em_share_operation){EM_OPERATION(result, a, b), .takes = EM_TAKES_BITS});
}

int EMPICH_Share_not(EMPICH_Share a, EMPICH_Share *result)
{
    em_share_operation op = {EM_OPERATION(result, a), .takes = EM_TAKES_BITS,
                             .reach = EM_REACH_NONE};
    if (em_operation_check(&op) && start(&op, a->shape))
        em_shares_not(op.made[0], a);
    return em_operation_end(&op);
}

static em_shape with_count(em_shape shape, size_t count)
{
    shape.count = count;
    return shape;
}

int EMPICH_Share_sum(EMPICH_Share a, EMPICH_Share *sum)
{
    em_share_operation op = {EM_OPERATION(sum, a), .reach = EM_REACH_OWN_RANKS};
    if (em_operation_check(&op) && start(&op, with_count(a->shape, 1)))
        em_shares_sum(op.made[0], a);
    return em_operation_end(&op);
}

int EMPICH_Share_dot(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *product)
{
    em_share_operation op = {EM_OPERATION(product, a, b)};
    if (em_operation_check(&op) && start(&op, with_count(joint_shape(a, b), 1)))
        em_shares_dot(op.made[0], a, b);
    return em_operation_end(&op);
}

static bool check_matrix(em_share_operation *op, const em_share *matrix, MPI_Count rows,
                         MPI_Count columns)
{
    size_t count = 0;
    return (rows >= 0 && columns >= 0 && !__builtin_mul_overflow(rows, columns, &count) &&
            count == matrix->shape.count) ||
           em_operation_refuse(op, MPI_ERR_COUNT, "%zu elements are no matrix of %lld by %lld",
                               matrix->shape.count, (long long)rows, (long long)columns);
}

int EMPICH_Share_matmul(EMPICH_Share a, EMPICH_Share b, MPI_Count rows, MPI_Count inner,
                        MPI_Count columns, EMPICH_Share *product)
{
    em_share_operation op = {EM_OPERATION(product, a, b), .lengths_may_differ = true,
                             .numbers = {rows, inner, columns}};
    em_dimensions size = {(size_t)rows, (size_t)inner, (size_t)columns};
    if (em_operation_check(&op) && check_matrix(&op, a, rows, inner) &&
        check_matrix(&op, b, inner, columns) &&
        start(&op, with_count(joint_shape(a, b), em_count_times(size.rows, size.columns))))
        em_shares_matmul(op.made[0], a, b, size);
    return em_operation_end(&op);
}

static int compare(em_share_operation *op, binary_protocol *protocol)
{
    if (em_operation_check(op) && start(op, em_integers(op->operands[0]->shape.count)))
        protocol(op->made[0], op->operands[0], op->operands[1]);
    return em_operation_end(op);
}

int EMPICH_Share_less(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *flags)
{
    return compare(&(em_share_operation){EM_OPERATION(flags, a, b)}, em_shares_less);
}

int EMPICH_Share_equal(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *flags)
{
    return compare(&(em_share_operation){EM_OPERATION(flags, a, b)}, em_shares_equal);
}

int EMPICH_Share_select(EMPICH_Share flags, EMPICH_Share if_true, EMPICH_Share if_false,
                        EMPICH_Share *chosen)
{
    em_share_operation op = {EM_OPERATION(chosen, flags, if_true, if_false)};
    if (em_operation_check(&op) &&
        (!flags->shape.fraction ||
         em_operation_refuse(&op, MPI_ERR_TYPE, "the flags must be integers, not fixed point")) &&
        check_mix(&op, if_true, if_false) && start(&op, joint_shape(if_true, if_false)))
        em_shares_select(op.made[0], flags, if_true, if_false);
    return em_operation_end(&op);
}

/* Gives the integers a / 2^bits, or with no bits to drop, `a` with a `fraction`. */
static void rescale(em_share_operation *op, unsigned bits, unsigned fraction)
{
    const em_share *a = op->operands[0];
    em_shape shape = a->shape;
    shape.fraction = fraction;
    op->numbers[0] = bits;
    op->reach = bits ? EM_REACH_PARTIES : EM_REACH_NONE;
    if (!check_fit(op, a, fraction) || !start(op, shape))
        return;
    if (bits)
        em_shares_shift(op->made[0], a, bits);
    else
        em_shares_copy(op->made[0], a);
}

static bool check_bits(em_share_operation *op, const char *what, int bits, int least, int most)
{
    return (bits >= least && bits <= most) ||
           em_operation_refuse(op, MPI_ERR_ARG, "%s must be from %d to %d, not %d", what, least,
                               most, bits);
}

int EMPICH_Share_truncate(EMPICH_Share a, int bits, EMPICH_Share *quotient)
{
    em_share_operation op = {EM_OPERATION(quotient, a), .takes = EM_TAKES_INTEGERS};
    if (em_operation_check(&op) && check_bits(&op, "the bits to drop", bits, 0, 63))
        rescale(&op, (unsigned)bits, 0);
    return em_operation_end(&op);
}

int EMPICH_Share_convert(EMPICH_Share a, MPI_Datatype type, EMPICH_Share *converted)
{
    em_share_operation op = {EM_OPERATION(converted, a)};
    if (!em_operation_check(&op))
        return em_operation_end(&op);
    if (type == MPI_DOUBLE)
        rescale(&op, 0, op.trio->fraction);
    else if (type == MPI_INT64_T)
        rescale(&op, a->shape.fraction, 0);
    else
        em_operation_refuse(&op, MPI_ERR_TYPE, "the type must be MPI_INT64_T or MPI_DOUBLE");
    return em_operation_end(&op);
}

int EMPICH_Share_to_bits(EMPICH_Share integers, int width, EMPICH_Share *bits)
{
    em_share_operation op = {EM_OPERATION(bits, integers), .takes = EM_TAKES_INTEGERS,
                             .reach = width == 1 ? EM_REACH_NONE : EM_REACH_PARTIES};
    if (em_operation_check(&op) && check_bits(&op, "the width", width, 1, 64) &&
        start(&op, em_bits(integers->shape.count, (unsigned)width)))
        (width == 1 ? em_shares_parity : em_shares_to_bits)(op.made[0], integers);
    return em_operation_end(&op);
}

int EMPICH_Share_from_bits(EMPICH_Share bits, EMPICH_Share *integers)
{
    em_share_operation op = {EM_OPERATION(integers, bits), .takes = EM_TAKES_BITS};
    if (em_operation_check(&op) && check_bits(&op, "the width", (int)bits->shape.width, 1, 64) &&
        start(&op, em_integers(bits->shape.count)))
        em_shares_from_bits(op.made[0], bits);
    return em_operation_end(&op);
}
