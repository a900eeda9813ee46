#include "job/mpich.h"

#include "mpi/coll/encrypted/engine/half_kernels.h"
#include "mpi/coll/encrypted/half_operations.h"

#define OPERATION(name, mpichs)                                                                    \
    void em_mpi_##name(void *left, void *right, MPI_Aint *count, MPI_Datatype *type)               \
    {                                                                                              \
        if (*type == MPIX_C_FLOAT16)                                                               \
            em_##name##_float16(left, right, right, (size_t)*count);                               \
        else if (*type == MPIX_BFLOAT16)                                                           \
            em_##name##_bfloat16(left, right, right, (size_t)*count);                              \
        else                                                                                       \
            mpichs(left, right, count, type);                                                      \
    }                                                                                              \
    int em_mpi_##name##_check(MPI_Datatype type)                                                   \
    {                                                                                              \
        bool is_half = type == MPIX_C_FLOAT16 || type == MPIX_BFLOAT16;                            \
        return is_half ? MPI_SUCCESS : mpichs##_check_dtype(type);                                 \
    }

OPERATION(max, MPIR_MAXF)
OPERATION(min, MPIR_MINF)
OPERATION(sum, MPIR_SUM)
OPERATION(prod, MPIR_PROD)
