#include "private/allreduce/plan.h"

#include "base/bytes.h"
#include "private/shares/extremum.h"

/* A further lane is worth its messages from this many bytes. It is part of the protocol. */
#define BYTES_PER_LANE 65536
#define PART_GRAIN 64

#define COUNT_MAX ((MPI_Count)1 << 56)

#define KIND(name) (1U << EM_VALUE_##name)
#define INTEGERS (KIND(SIGNED) | KIND(UNSIGNED))

static const struct operation {
    const char *name;
    MPI_Op op;
    unsigned kinds;
} operations[] = {
    {"MPI_SUM", MPI_SUM, INTEGERS | KIND(REAL) | KIND(COMPLEX)},
    {"MPI_BXOR", MPI_BXOR, INTEGERS},
    {"MPI_LAND", MPI_LAND, INTEGERS | KIND(LOGICAL)},
    {"MPI_LOR", MPI_LOR, INTEGERS | KIND(LOGICAL)},
    {"MPI_LXOR", MPI_LXOR, INTEGERS | KIND(LOGICAL)},
    {"MPI_MIN", MPI_MIN, INTEGERS | KIND(REAL)},
    {"MPI_MAX", MPI_MAX, INTEGERS | KIND(REAL)},
};

static const struct operation *find_operation(MPI_Op op)
{
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        if (operations[i].op == op)
            return &operations[i];
    return NULL;
}

static bool is_floating(const em_value_type *type)
{
    return type->kind == EM_VALUE_REAL || type->kind == EM_VALUE_COMPLEX;
}

/* MPI defines every one of our operations on these, which is not so for MPI_BYTE or MPI_CHAR. */
static MPI_Datatype party_type_of(const em_value_type *type, size_t size)
{
    static const MPI_Datatype signed_types[] = {
        [1] = MPI_INT8_T, [2] = MPI_INT16_T, [4] = MPI_INT32_T, [8] = MPI_INT64_T};
    static const MPI_Datatype unsigned_types[] = {
        [1] = MPI_UINT8_T, [2] = MPI_UINT16_T, [4] = MPI_UINT32_T, [8] = MPI_UINT64_T};
    if (is_floating(type))
        return size == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;
    return type->kind == EM_VALUE_SIGNED ? signed_types[size] : unsigned_types[size];
}

#define REFUSE(error_class, ...) (em_fail(error, __VA_ARGS__), (error_class))

static int check_operation(const struct operation *operation, const em_value_type *type,
                           const em_federation *federation, em_error *error)
{
    if (federation->parties < 3)
        return REFUSE(MPI_ERR_UNSUPPORTED_OPERATION,
                      "it takes three parties or more, and the roster has %d. Of two parties, each "
                      "could work out the other's data from the result",
                      federation->parties);
    if (!operation)
        return REFUSE(MPI_ERR_OP,
                      "the operation cannot be done on masked data. Use MPI_SUM, MPI_BXOR, "
                      "MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MIN or MPI_MAX");
    if (!type)
        return REFUSE(
            MPI_ERR_TYPE,
            "the datatype is not served. Use a predefined integer, logical, float, double "
            "or complex type, of up to 64 bits a number");
    if (!(operation->kinds >> type->kind & 1))
        return REFUSE(MPI_ERR_OP, "the operation %s is not defined on %s", operation->name,
                      type->name);
    return MPI_SUCCESS;
}

static int check_buffers(const em_allreduce_plan *plan, em_error *error)
{
    uintptr_t own = (uintptr_t)plan->own, result = (uintptr_t)plan->result;
    if (plan->count > 0 && (!own || !result || plan->result == MPI_IN_PLACE))
        return REFUSE(MPI_ERR_BUFFER, "a buffer is NULL, or recvbuf is MPI_IN_PLACE");
    if (own != result && (own < result ? result - own : own - result) < plan->count * plan->size)
        return REFUSE(MPI_ERR_BUFFER, "sendbuf and recvbuf overlap. Use MPI_IN_PLACE");
    return MPI_SUCCESS;
}

static int choose_encoding(em_allreduce_plan *plan, const em_federation *federation,
                           em_error *error)
{
    if (plan->op == MPI_BXOR)
        plan->encoding = em_encoding_of_xor(plan->size);
    else if (plan->op != MPI_SUM)
        plan->encoding = em_encoding_of_logical(plan->size, plan->op == MPI_LAND  ? EM_LOGICAL_AND
                                                            : plan->op == MPI_LOR ? EM_LOGICAL_OR
                                                                                  : EM_LOGICAL_XOR);
    else if (!is_floating(plan->type))
        plan->encoding = em_encoding_of_sum(plan->size);
    else if ((plan->terms.bound = federation->bound) == 0)
        return REFUSE(
            MPI_ERR_ARG,
            "a sum of %s needs a public bound on the magnitude of its values. Give the "
            "info key bound to EMPICH_Federation_join, or call EMPICH_Federation_set_bound",
            plan->type->name);
    else if (!em_encoding_of_real(&plan->encoding, plan->size, federation->bound,
                                  federation->all_ranks))
        return REFUSE(MPI_ERR_ARG,
                      "under the bound %g, a sum over %d ranks could overflow %s. Lower the bound",
                      federation->bound, federation->all_ranks, plan->type->name);
    if (plan->terms.bound > 0 && plan->encoding.bound == 0)
        return REFUSE(MPI_ERR_ARG, "the bound %g is too small for %s. Raise it", federation->bound,
                      plan->type->name);
    return MPI_SUCCESS;
}

int em_allreduce_make_plan(em_allreduce_plan *plan, const void *sendbuf, void *recvbuf,
                           MPI_Count count, MPI_Datatype type, MPI_Op op, em_federation *federation,
                           em_error *error)
{
    const struct operation *operation = find_operation(op);
    const em_value_type *value_type = em_value_type_of(type);
    int error_class = check_operation(operation, value_type, federation, error);
    if (error_class != MPI_SUCCESS)
        return error_class;
    if (count < 0 || count > COUNT_MAX)
        return REFUSE(MPI_ERR_COUNT, "the count is %lld. It must be from 0 to 2^56",
                      (long long)count);

    size_t parts = value_type->kind == EM_VALUE_COMPLEX ? 2 : 1, size = value_type->size / parts;
    size_t lanes =
        em_min_size((size_t)count * value_type->size / BYTES_PER_LANE, (size_t)federation->lanes);
    *plan = (em_allreduce_plan){
        .terms = {"EMPICH_Allreduce", operation->name, value_type->name, (uint64_t)count,
                  .lanes = lanes > 1 ? (int)lanes : 1},
        .own = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf,
        .result = recvbuf,
        .count = (size_t)count * parts,
        .size = size,
        .type = value_type,
        .party_type = party_type_of(value_type, size),
        .op = op,
        .is_extremum = op == MPI_MIN || op == MPI_MAX,
    };
    error_class = check_buffers(plan, error);
    if (error_class != MPI_SUCCESS)
        return error_class;
    if (plan->is_extremum)
        return em_shares_extremum_prepare(federation, &plan->terms, error) ? MPI_ERR_ARG
                                                                           : MPI_SUCCESS;
    return choose_encoding(plan, federation, error);
}

size_t em_allreduce_part_start(const em_allreduce_plan *plan, int lane)
{
    size_t grains = plan->count / PART_GRAIN;
    return lane >= plan->terms.lanes
               ? plan->count
               : grains * (size_t)lane / (size_t)plan->terms.lanes * PART_GRAIN;
}
