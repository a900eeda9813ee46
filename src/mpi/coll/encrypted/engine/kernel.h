/* Vectorised loops for the predefined operations. They give the bits that MPICH's own give. */
#ifndef EM_COLL_KERNEL_H
#define EM_COLL_KERNEL_H

#include <stdbool.h>
#include <stddef.h>

/* out = left op right, for `count` packed elements of any alignment. `out` is `left`, or `right`,
 * or overlaps neither. */
typedef void em_kernel(const void *left, const void *right, void *out, size_t count);

typedef enum {
    EM_OP_OTHER, /* a predefined one that has no name here, or one of the engine's own */
    EM_OP_NONE,  /* the data is only moved */
    EM_OP_MAX,
    EM_OP_MIN,
    EM_OP_SUM,
    EM_OP_PROD,
    EM_OP_LAND,
    EM_OP_BAND,
    EM_OP_LOR,
    EM_OP_BOR,
    EM_OP_LXOR,
    EM_OP_BXOR,
    EM_OP_MINLOC,
    EM_OP_MAXLOC,
    EM_OP_USER_COMMUTATIVE,
    EM_OP_USER_NON_COMMUTATIVE,
    EM_OP_COUNT
} em_op;

typedef enum {
    EM_OTHER_TYPE,
    EM_SIGNED,   /* of 1, 2, 4 or 8 bytes */
    EM_UNSIGNED, /* likewise; bytes and C's booleans too */
    EM_REAL,     /* IEEE binary32 or binary64 */
    EM_COMPLEX,  /* two of those */
    EM_FLOAT16,  /* IEEE binary16 */
    EM_BFLOAT16, /* the upper half of a binary32 */
    EM_LOGICAL,  /* Fortran's */
    EM_SIGNED_AND_INDEX,
    EM_REAL_AND_INDEX,
    EM_TYPE_CLASS_COUNT
} em_type_class;

/* NULL if there is none for this operation on elements of this class and packed size. */
em_kernel *em_kernel_find(em_op op, em_type_class type_class, size_t size);

#endif
