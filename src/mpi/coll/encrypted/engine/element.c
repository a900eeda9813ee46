#include "mpi/coll/encrypted/engine/element.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mpi/coll/encrypted/engine/block.h"

/* Operands that must be copied for a user's function go a batch at a time, which stays in cache. */
#define BATCH_BYTES 16384
#define ALIGNMENT 64

static void *address_of(const em_element *element, const void *buffer, size_t offset)
{
    return em_displaced(buffer, (ptrdiff_t)(offset / element->size) * element->extent);
}

void em_pack(const em_element *element, const void *buffer, size_t offset, size_t size,
             void *packed)
{
    if (element->is_dense)
        memcpy(packed, (const char *)buffer + offset, size);
    else
        em_runtime_pack(element, address_of(element, buffer, offset), size / element->size, packed);
}

void em_unpack(const em_element *element, const void *packed, size_t size, void *buffer,
               size_t offset)
{
    if (!element->is_dense)
        em_runtime_unpack(element, packed, size / element->size,
                          address_of(element, buffer, offset));
    else if ((char *)buffer + offset != packed)
        memcpy((char *)buffer + offset, packed, size);
}

/* Room for `count` elements in the program's layout. Returns their buffer address, and in `scratch`
 * what to give to em_scratch_return. */
static void *take_room(const em_element *element, size_t count, void **scratch)
{
    /* A user's function may assign whole structures, padding and all. */
    ptrdiff_t margin = MIN(MAX(labs(element->extent) - element->true_extent, 0), BATCH_BYTES);
    ptrdiff_t to_last = (ptrdiff_t)(count - 1) * element->extent;
    ptrdiff_t lowest = element->true_lower_bound + MIN(to_last, 0) - margin;
    *scratch =
        em_scratch_take((size_t)(labs(to_last) + element->true_extent + 2 * margin + ALIGNMENT));
    return em_displaced(*scratch, -(lowest & -ALIGNMENT));
}

static void combine_through_copies(const em_element *element, const char *left, const char *right,
                                   char *out, size_t size)
{
    /* The elements of a buffer that is only sent may overlap. They then go one at a time. */
    ptrdiff_t stride = labs(element->extent);
    size_t fitting = stride >= element->true_extent ? (size_t)MAX(BATCH_BYTES / stride, 1) : 1;
    size_t batch = MIN(fitting * element->size, size);
    void *scratch[2] = {NULL, NULL};
    void *right_copy = take_room(element, batch / element->size, &scratch[0]);
    void *left_copy =
        element->is_dense ? NULL : take_room(element, batch / element->size, &scratch[1]);
    for (size_t done = 0; done < size; done += batch) {
        size_t now = MIN(batch, size - done);
        if (!element->is_dense)
            em_unpack(element, left + done, now, left_copy, 0);
        em_unpack(element, right + done, now, right_copy, 0);
        em_runtime_combine(element, element->is_dense ? left + done : left_copy, right_copy,
                           now / element->size);
        em_pack(element, right_copy, 0, now, out + done);
    }
    em_scratch_return(scratch[0]);
    em_scratch_return(scratch[1]);
}

/* Operands are never swapped, even if they commute: a NaN or a signed zero would show it. */
void em_combine(const em_element *element, const void *left, const void *right, void *out,
                size_t size)
{
    if (element->kernel) {
        element->kernel(left, right, out, size / element->size);
    } else if (element->is_dense && out != left) {
        em_unpack(element, right, size, out, 0);
        em_runtime_combine(element, left, out, size / element->size);
    } else {
        combine_through_copies(element, left, right, out, size);
    }
}
