#include "private/federation/value_type.h"

#include <limits.h>

static const em_value_type types[] = {
    {"float64", EM_VALUE_REAL, 8},      {"float32", EM_VALUE_REAL, 4},
    {"int32", EM_VALUE_SIGNED, 4},      {"int64", EM_VALUE_SIGNED, 8},
    {"int8", EM_VALUE_SIGNED, 1},       {"int16", EM_VALUE_SIGNED, 2},
    {"uint8", EM_VALUE_UNSIGNED, 1},    {"uint16", EM_VALUE_UNSIGNED, 2},
    {"uint32", EM_VALUE_UNSIGNED, 4},   {"uint64", EM_VALUE_UNSIGNED, 8},
    {"bool", EM_VALUE_LOGICAL, 1},      {"bool32", EM_VALUE_LOGICAL, 4},
    {"complex64", EM_VALUE_COMPLEX, 8}, {"complex128", EM_VALUE_COMPLEX, 16},
};

/* A list, not a switch: types that a build lacks all have the null handle. Commonest first. */
static const struct {
    em_value_kind kind;
    MPI_Datatype handles[16];
} kinds[] = {
    {EM_VALUE_REAL, {MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL, MPI_REAL8, MPI_REAL4}},
    {EM_VALUE_SIGNED,
     {MPI_INT, MPI_LONG, MPI_INT64_T, MPI_INT32_T, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR,
      MPI_INT8_T, MPI_INT16_T, MPI_AINT, MPI_OFFSET, MPI_COUNT}},
    {EM_VALUE_UNSIGNED,
     {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UINT64_T, MPI_UINT32_T, MPI_UNSIGNED_LONG_LONG,
      MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_BYTE}},
    {EM_VALUE_LOGICAL, {MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL}},
    {EM_VALUE_COMPLEX,
     {MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
      MPI_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_COMPLEX16, MPI_COMPLEX8}},
    {EM_VALUE_SIGNED, {MPI_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8}},
    {CHAR_MIN < 0 ? EM_VALUE_SIGNED : EM_VALUE_UNSIGNED, {MPI_CHAR}},
};

static const em_value_type *find(em_value_kind kind, MPI_Datatype type)
{
    int size = 0;
    MPI_Type_size(type, &size);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (types[i].kind == kind && types[i].size == (size_t)size)
            return &types[i];
    return NULL;
}

const em_value_type *em_value_type_of(MPI_Datatype type)
{
    for (size_t i = 0; type != MPI_DATATYPE_NULL && i < sizeof kinds / sizeof *kinds; i++)
        for (const MPI_Datatype *handle = kinds[i].handles; *handle; handle++)
            if (*handle == type)
                return find(kinds[i].kind, type);
    return NULL;
}
