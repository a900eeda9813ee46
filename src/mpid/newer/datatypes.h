/* The predefined datatypes that MPICH 5 adds, under its handles, for programs that were built with
 * its mpi.h. Patch 715 lists them among MPICH's own. Include it after mpiimpl.h. */
#ifndef EM_MPID_NEWER_DATATYPES_H
#define EM_MPID_NEWER_DATATYPES_H

#define MPI_LOGICAL1 ((MPI_Datatype)0x4c000147)
#define MPI_LOGICAL2 ((MPI_Datatype)0x4c000248)
#define MPI_LOGICAL4 ((MPI_Datatype)0x4c000449)
#define MPI_LOGICAL8 ((MPI_Datatype)0x4c00084a)
#define MPI_LOGICAL16 ((MPI_Datatype)0x4c00104b)
#define MPI_REAL2 ((MPI_Datatype)0x4c000226)
#define MPI_COMPLEX4 ((MPI_Datatype)0x4c00042e)

/* An older type that is aligned as `type` is, or `type` itself. */
static inline MPI_Datatype em_older_type(MPI_Datatype type)
{
    switch (type) {
    case MPI_LOGICAL1:
        return MPI_INTEGER1;
    case MPI_LOGICAL2:
        return MPI_INTEGER2;
    case MPI_LOGICAL4:
        return MPI_INTEGER4;
    case MPI_LOGICAL8:
        return MPI_INTEGER8;
    case MPI_LOGICAL16:
        return MPI_INTEGER16;
    case MPI_REAL2:
    case MPI_COMPLEX4:
        return MPIX_C_FLOAT16;
    default:
        return type;
    }
}

/* The type on which `op` does what it should on `type`. It stays as it is, and so is refused, where
 * MPI does not define the operation, and for products of MPI_COMPLEX4. */
static inline MPI_Datatype em_type_to_reduce(MPI_Op op, MPI_Datatype type)
{
    bool is_logical = op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR;
    bool is_defined = type == MPI_COMPLEX4 ? op == MPI_SUM : (type == MPI_REAL2) != is_logical;
    return is_defined ? em_older_type(type) : type;
}

/* Defines NAME and NAME_check, rows for MPICH's tables of operations, from the rows without them.
 */
#define EM_WITH_NEWER_TYPES(name, op, reduce, check)                                               \
    static void name(void *left, void *right, MPI_Aint *count, MPI_Datatype *type)                 \
    {                                                                                              \
        MPI_Datatype older = em_type_to_reduce(op, *type);                                         \
        MPI_Aint elements = *type == MPI_COMPLEX4 ? 2 * *count : *count;                           \
        reduce(left, right, &elements, &older);                                                    \
    }                                                                                              \
    static int name##_check(MPI_Datatype type)                                                     \
    {                                                                                              \
        return check(em_type_to_reduce(op, type));                                                 \
    }

#endif
