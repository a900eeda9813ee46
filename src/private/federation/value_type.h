/* MPI's predefined datatypes by what they hold, so that MPI_INT matches MPI_INT32_T. */
#ifndef EM_PRIVATE_FEDERATION_VALUE_TYPE_H
#define EM_PRIVATE_FEDERATION_VALUE_TYPE_H

#include <mpi.h>
#include <stddef.h>

typedef enum {
    EM_VALUE_SIGNED,
    EM_VALUE_UNSIGNED,
    EM_VALUE_LOGICAL,
    EM_VALUE_REAL,   /* IEEE binary32 or binary64 */
    EM_VALUE_COMPLEX /* two of those */
} em_value_kind;

typedef struct {
    const char *name; /* as in NumPy: "int32", "float64" */
    em_value_kind kind;
    size_t size;
} em_value_type;

/* NULL for a derived type, and for long double, half precision and pairs. */
const em_value_type *em_value_type_of(MPI_Datatype type);

#endif
