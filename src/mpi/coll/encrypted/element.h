/* What a collective works on: a datatype and an operation. Inside the engine elements are always
 * packed, so this is the only place that knows about holes, bounds and user functions. */
#ifndef EM_COLL_ELEMENT_H
#define EM_COLL_ELEMENT_H

#include "mpi/coll/encrypted/kernel.h"

typedef struct {
    size_t size;       /* packed */
    em_kernel *kernel; /* if set, the rest is not needed to combine */
    MPI_Datatype type;
    MPI_Op op;
    MPI_Aint extent;
    bool is_dense; /* an array of them is already packed */
} em_element;

void em_element_init(em_element *element, MPI_Datatype type, MPI_Op op);

/* As an em_kernel, for any operation and type. */
void em_element_combine(const em_element *element, const void *left, const void *right, void *out,
                        size_t count);

/* Between elements `first` onwards of a program's `buffer`, and `count` packed ones. */
void em_element_pack(const em_element *element, const void *buffer, size_t first, size_t count,
                     void *packed);
void em_element_unpack(const em_element *element, const void *packed, size_t count, void *buffer,
                       size_t first);

/* Room for `count` elements in the program's layout. Returns their buffer address, and in `scratch`
 * what to give to em_scratch_return. */
void *em_element_scratch(const em_element *element, size_t count, void **scratch);

#endif
