#include "crypto/hear/scheme.h"

#include "crypto/hear/encoding.h"

static const em_hear_encoding *choose_encoding(em_hear_op op, const em_hear_type *type,
                                               uint32_t participants)
{
    if (type->kind == EM_HEAR_INTEGER)
        return em_hear_integer_encoding(op, type->size, participants);
    if (type->kind == EM_HEAR_COMPLEX)
        return op == EM_HEAR_SUM ? em_hear_real_sum_encoding(type->size / 2, participants) : NULL;
    if (op == EM_HEAR_SUM)
        return em_hear_real_sum_encoding(type->size, participants);
    return op == EM_HEAR_PROD ? em_hear_real_product_encoding(type->size, participants) : NULL;
}

bool em_hear_scheme_init(em_hear_scheme *scheme, em_hear_op op, const em_hear_type *type,
                         size_t participants)
{
    if (participants == 0 || participants > EM_HEAR_MAX_PARTICIPANTS)
        return false;
    const em_hear_encoding *encoding = choose_encoding(op, type, (uint32_t)participants);
    if (!encoding)
        return false;
    size_t lanes = type->size / encoding->value_size;
    *scheme = (em_hear_scheme){
        .op = op,
        .type = *type,
        .participants = (uint32_t)participants,
        .encoding = encoding,
        .lane = encoding->lane,
        .lanes = lanes,
        .masked_size = lanes * em_hear_lane_size(encoding->lane),
        .scale_size = encoding->scale_size,
    };
    return true;
}

void em_hear_measure(const em_hear_scheme *scheme, const void *values, void *scales, size_t count)
{
    scheme->encoding->measure(values, scales, count * scheme->lanes);
}
