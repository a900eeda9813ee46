/* Inside the engine, data is always packed and is measured in bytes. This is the only place that
 * knows about gaps, bounds and user functions. Offsets and sizes here are in packed bytes, and must
 * be whole elements unless the element is dense. */
#ifndef EM_COLL_ELEMENT_H
#define EM_COLL_ELEMENT_H

#include "mpi/coll/encrypted/engine/runtime.h"

/* An element of the engine's own, which no datatype describes. */
static inline em_element em_plain_element(size_t size, em_kernel *kernel)
{
    return (em_element){
        .size = size, .is_dense = true, .op = kernel ? EM_OP_OTHER : EM_OP_NONE, .kernel = kernel};
}

static inline bool em_is_user_op(em_op op)
{
    return op == EM_OP_USER_COMMUTATIVE || op == EM_OP_USER_NON_COMMUTATIVE;
}

/* Between a program's `buffer`, from `offset` on, and `size` packed bytes. */
void em_pack(const em_element *element, const void *buffer, size_t offset, size_t size,
             void *packed);
void em_unpack(const em_element *element, const void *packed, size_t size, void *buffer,
               size_t offset);

/* As an em_kernel on `size` bytes, for any operation and type. */
void em_combine(const em_element *element, const void *left, const void *right, void *out,
                size_t size);

#endif
