#include "mpid/fixes/signature.h"

#include "job/mpich.h"

#include "mpid/newer/datatypes.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static const struct {
    MPI_Datatype pair, members[2];
} pairs[] = {
    {MPI_2INT, {MPI_INT, MPI_INT}},
    {MPI_SHORT_INT, {MPI_SHORT, MPI_INT}},
    {MPI_LONG_INT, {MPI_LONG, MPI_INT}},
    {MPI_FLOAT_INT, {MPI_FLOAT, MPI_INT}},
    {MPI_DOUBLE_INT, {MPI_DOUBLE, MPI_INT}},
    {MPI_LONG_DOUBLE_INT, {MPI_LONG_DOUBLE, MPI_INT}},
    {MPI_2INTEGER, {MPI_INTEGER, MPI_INTEGER}},
    {MPI_2REAL, {MPI_REAL, MPI_REAL}},
    {MPI_2DOUBLE_PRECISION, {MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION}},
};

MPI_Datatype em_half_of_complex(MPI_Datatype element)
{
    switch (element) {
    case MPI_C_FLOAT_COMPLEX:
    case MPI_CXX_FLOAT_COMPLEX:
    case MPI_COMPLEX:
    case MPI_COMPLEX8:
        return MPI_FLOAT;
    case MPI_C_DOUBLE_COMPLEX:
    case MPI_CXX_DOUBLE_COMPLEX:
    case MPI_DOUBLE_COMPLEX:
    case MPI_COMPLEX16:
        return MPI_DOUBLE;
    case MPI_C_LONG_DOUBLE_COMPLEX:
    case MPI_CXX_LONG_DOUBLE_COMPLEX:
        return MPI_LONG_DOUBLE;
    case MPI_COMPLEX4:
        return MPI_REAL2;
    case MPI_COMPLEX32:
        return MPI_REAL16;
    default:
        return MPI_DATATYPE_NULL;
    }
}

MPI_Count em_in_bytes(MPI_Datatype element)
{
    MPI_Aint size;
    MPIR_Datatype_get_size_macro(element, size);
    return size;
}

MPI_Count em_in_elements(MPI_Datatype element)
{
    (void)element;
    return 1;
}

typedef struct {
    MPI_Datatype type;
    MPI_Count count;
} member;

/* Finds what `type` is made of, one level down. False past the last member: a basic element has
 * none. Only a struct mixes types; every other constructor repeats one. */
static bool find_member(MPI_Datatype type, MPI_Count index, member *found)
{
    for (size_t i = 0; i < LENGTH(pairs); i++) {
        if (pairs[i].pair == type && index < 2)
            *found = (member){pairs[i].members[index], 1};
        if (pairs[i].pair == type)
            return index < 2;
    }
    if (HANDLE_IS_BUILTIN(type))
        return false;

    MPIR_Datatype *derived;
    MPIR_Datatype_get_ptr(type, derived);
    found->type = derived->basic_type;
    if (found->type == MPI_DATATYPE_NULL || em_in_bytes(found->type) == 0) {
        int *integers;
        MPI_Aint *addresses, *counts;
        MPI_Datatype *types;
        MPIR_Datatype_access_contents(derived->contents, &integers, &addresses, &counts, &types);
        if (derived->contents->combiner == MPI_COMBINER_STRUCT) {
            if (index == derived->contents->nr_types)
                return false;
            bool is_large = derived->contents->nr_counts > 0;
            *found = (member){types[index], is_large ? counts[1 + index] : integers[1 + index]};
            return true;
        }
        found->type = types[0];
    }
    found->count = derived->size / em_in_bytes(found->type);
    return index == 0;
}

MPI_Count em_signature_total(MPI_Datatype type, em_measure *measure)
{
    member part;
    if (em_in_bytes(type) == 0)
        return 0;
    if (!find_member(type, 0, &part))
        return measure(type);
    MPI_Count total = 0;
    for (MPI_Count i = 0; find_member(type, i, &part); i++)
        total += part.count * em_signature_total(part.type, measure);
    return total;
}

typedef struct {
    em_measure *from, *to;
    MPI_Count left, taken;
} conversion;

/* True if all `count` were taken. */
static bool take(conversion *state, MPI_Datatype type, MPI_Count count)
{
    MPI_Count each = em_signature_total(type, state->from);
    if (each == 0)
        return true;
    MPI_Count whole = MPL_MIN(count, state->left / each);
    state->left -= whole * each;
    state->taken += whole * em_signature_total(type, state->to);
    if (whole == count)
        return true;
    member part;
    for (MPI_Count i = 0; find_member(type, i, &part) && take(state, part.type, part.count); i++) {
    }
    return false;
}

MPI_Count em_signature_convert(MPI_Datatype type, MPI_Count *amount, em_measure *from,
                               em_measure *to)
{
    conversion state = {from, to, *amount, 0};
    take(&state, type, MPIR_COUNT_MAX);
    *amount = state.left;
    return state.taken;
}

bool em_signature_walk(MPI_Datatype type, MPI_Count count, em_run_visitor *visit, void *state)
{
    member part, second;
    if (count == 0 || em_in_bytes(type) == 0)
        return true;
    if (!find_member(type, 0, &part))
        return visit(type, count, state);
    if (!find_member(type, 1, &second))
        return em_signature_walk(part.type, count * part.count, visit, state);
    for (MPI_Count repeat = 0; repeat < count; repeat++)
        for (MPI_Count i = 0; find_member(type, i, &part); i++)
            if (!em_signature_walk(part.type, part.count, visit, state))
                return false;
    return true;
}
