/* Vectorised loops for the predefined operations. They give the bits that MPICH's own give. */
#ifndef EM_COLL_KERNEL_H
#define EM_COLL_KERNEL_H

#include <mpidimpl.h>

/* out = left op right, for `count` packed elements of any alignment. `out` is `left`, or `right`,
 * or overlaps neither. */
typedef void em_kernel(const void *left, const void *right, void *out, size_t count);

typedef enum {
    EM_OTHER_TYPE,
    EM_SIGNED,
    EM_UNSIGNED, /* bytes and C's booleans too */
    EM_REAL,     /* IEEE binary32 or binary64 */
    EM_COMPLEX,  /* two of those */
} em_type_class;

em_type_class em_type_class_of(MPI_Datatype type);

/* NULL if there is none for this operation and type. */
em_kernel *em_kernel_find(MPI_Op op, MPI_Datatype type);

#endif
