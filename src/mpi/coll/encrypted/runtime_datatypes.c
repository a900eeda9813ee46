/* The datatypes and operations of engine/runtime.h, from MPICH. */
#include "mpi/coll/encrypted/engine/runtime.h"

#include "mpi/coll/encrypted/require.h"

_Static_assert(sizeof(MPI_Datatype) == sizeof(em_handle) && sizeof(MPI_Aint) == sizeof(ptrdiff_t),
               "the engine's arguments must hold MPI's");

/* A list, not a switch: types that a build lacks all have the null handle. Commonest first. */
static const struct {
    MPI_Datatype type;
    em_type_class type_class;
} classes[] = {
    {MPI_DOUBLE, EM_REAL},
    {MPI_FLOAT, EM_REAL},
    {MPI_INT, EM_SIGNED},
    {MPI_LONG, EM_SIGNED},
    {MPI_DOUBLE_PRECISION, EM_REAL},
    {MPI_REAL, EM_REAL},
    {MPI_INTEGER, EM_SIGNED},
    {MPI_BYTE, EM_UNSIGNED},
    {MPIX_C_FLOAT16, EM_FLOAT16},
    {MPIX_BFLOAT16, EM_BFLOAT16},
    {MPI_REAL8, EM_REAL},
    {MPI_REAL4, EM_REAL},
    {MPI_LONG_LONG, EM_SIGNED},
    {MPI_SHORT, EM_SIGNED},
    {MPI_SIGNED_CHAR, EM_SIGNED},
    {MPI_CHAR, CHAR_MIN < 0 ? EM_SIGNED : EM_UNSIGNED},
    {MPI_INT8_T, EM_SIGNED},
    {MPI_INT16_T, EM_SIGNED},
    {MPI_INT32_T, EM_SIGNED},
    {MPI_INT64_T, EM_SIGNED},
    {MPI_INTEGER1, EM_SIGNED},
    {MPI_INTEGER2, EM_SIGNED},
    {MPI_INTEGER4, EM_SIGNED},
    {MPI_INTEGER8, EM_SIGNED},
    {MPI_AINT, EM_SIGNED},
    {MPI_OFFSET, EM_SIGNED},
    {MPI_COUNT, EM_SIGNED},
    {MPI_UNSIGNED, EM_UNSIGNED},
    {MPI_UNSIGNED_LONG, EM_UNSIGNED},
    {MPI_UNSIGNED_LONG_LONG, EM_UNSIGNED},
    {MPI_UNSIGNED_SHORT, EM_UNSIGNED},
    {MPI_UNSIGNED_CHAR, EM_UNSIGNED},
    {MPI_UINT8_T, EM_UNSIGNED},
    {MPI_UINT16_T, EM_UNSIGNED},
    {MPI_UINT32_T, EM_UNSIGNED},
    {MPI_UINT64_T, EM_UNSIGNED},
    {MPI_C_BOOL, EM_UNSIGNED},
    {MPI_CXX_BOOL, EM_UNSIGNED},
    {MPI_C_FLOAT_COMPLEX, EM_COMPLEX},
    {MPI_C_DOUBLE_COMPLEX, EM_COMPLEX},
    {MPI_CXX_FLOAT_COMPLEX, EM_COMPLEX},
    {MPI_CXX_DOUBLE_COMPLEX, EM_COMPLEX},
    {MPI_COMPLEX, EM_COMPLEX},
    {MPI_DOUBLE_COMPLEX, EM_COMPLEX},
    {MPI_COMPLEX8, EM_COMPLEX},
    {MPI_COMPLEX16, EM_COMPLEX},
    {MPI_LOGICAL, EM_LOGICAL},
    {MPI_2INT, EM_SIGNED_AND_INDEX},
    {MPI_SHORT_INT, EM_SIGNED_AND_INDEX},
    {MPI_LONG_INT, EM_SIGNED_AND_INDEX},
    {MPI_FLOAT_INT, EM_REAL_AND_INDEX},
    {MPI_DOUBLE_INT, EM_REAL_AND_INDEX},
};

static em_type_class class_of(MPI_Datatype type, size_t size)
{
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        em_type_class found = classes[i].type_class;
        if (classes[i].type != type)
            continue;
        /* Fortran's default kinds depend on how its compiler was run. */
        bool is_pair =
            found == EM_COMPLEX || found == EM_SIGNED_AND_INDEX || found == EM_REAL_AND_INDEX;
        return size <= (is_pair ? 16 : 8) ? found : EM_OTHER_TYPE;
    }
    return EM_OTHER_TYPE;
}

/* Predefined operations differ in the low bits of their handles. */
#define ROW(op) ((op)&0xf)

static em_op name_of(MPI_Op op)
{
    static const em_op names[16] = {
        [ROW(MPI_MAX)] = EM_OP_MAX,       [ROW(MPI_MIN)] = EM_OP_MIN,
        [ROW(MPI_SUM)] = EM_OP_SUM,       [ROW(MPI_PROD)] = EM_OP_PROD,
        [ROW(MPI_LAND)] = EM_OP_LAND,     [ROW(MPI_BAND)] = EM_OP_BAND,
        [ROW(MPI_LOR)] = EM_OP_LOR,       [ROW(MPI_BOR)] = EM_OP_BOR,
        [ROW(MPI_LXOR)] = EM_OP_LXOR,     [ROW(MPI_BXOR)] = EM_OP_BXOR,
        [ROW(MPI_MINLOC)] = EM_OP_MINLOC, [ROW(MPI_MAXLOC)] = EM_OP_MAXLOC,
    };
    if (HANDLE_IS_BUILTIN(op))
        return names[ROW(op)];
    return MPIR_Op_is_commutative(op) ? EM_OP_USER_COMMUTATIVE : EM_OP_USER_NON_COMMUTATIVE;
}

static void describe_layout(em_element *element, MPI_Datatype type)
{
    if (HANDLE_IS_BUILTIN(type)) {
        element->extent = element->true_extent = MPIR_Datatype_get_basic_size(type);
        element->size = (size_t)element->extent;
        element->is_dense = true;
        return;
    }
    MPIR_Datatype *derived;
    MPIR_Datatype_get_ptr(type, derived);
    element->size = (size_t)derived->size;
    element->extent = derived->extent;
    element->true_lower_bound = derived->true_lb;
    element->true_extent = derived->true_ub - derived->true_lb;
    element->is_dense =
        derived->is_contig && derived->true_lb == 0 && derived->extent == derived->size;
}

void em_runtime_describe(em_element *element, em_handle type, em_handle op)
{
    *element = (em_element){.op = EM_OP_NONE, .type_handle = type, .op_handle = op};
    describe_layout(element, type);
    if (op == EM_NO_HANDLE)
        return;
    element->op = name_of(op);
    element->type_class = class_of(em_named_type(type), element->size);
    element->kernel = em_kernel_find(element->op, element->type_class, element->size);
}

void em_runtime_pack(const em_element *element, const void *address, size_t count, void *packed)
{
    MPI_Aint size = (MPI_Aint)(count * element->size);
    em_require(MPIR_Typerep_pack(address, (MPI_Aint)count, element->type_handle, 0, packed, size,
                                 &size, MPIR_TYPEREP_FLAG_NONE),
               "pack its data");
}

void em_runtime_unpack(const em_element *element, const void *packed, size_t count, void *address)
{
    MPI_Aint size = (MPI_Aint)(count * element->size);
    em_require(MPIR_Typerep_unpack(packed, size, address, (MPI_Aint)count, element->type_handle, 0,
                                   &size, MPIR_TYPEREP_FLAG_NONE),
               "unpack its data");
}

void em_runtime_combine(const em_element *element, const void *left, void *right, size_t count)
{
    em_require(
        MPIR_Reduce_local(left, right, (MPI_Aint)count, element->type_handle, element->op_handle),
        "combine its data");
}

int64_t em_runtime_logical(bool value)
{
#ifdef HAVE_FORTRAN_BINDING
    return MPII_TO_FLOG(value);
#else
    return value;
#endif
}
