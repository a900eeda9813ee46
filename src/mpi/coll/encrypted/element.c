#include "mpi/coll/encrypted/element.h"

#include "mpi/coll/encrypted/scratch.h"
#include "mpid/sealed/sealed.h"

/* Operands that must be copied for a user's function go a block at a time, which stays in cache. */
#define BLOCK_BYTES 16384
#define ALIGNMENT 64

void em_element_init(em_element *element, MPI_Datatype type, MPI_Op op)
{
    *element = (em_element){.kernel = em_kernel_find(op, type), .type = type, .op = op};
    if (HANDLE_IS_BUILTIN(type)) {
        element->extent = MPIR_Datatype_get_basic_size(type);
        element->size = (size_t)element->extent;
        element->is_dense = true;
        return;
    }
    MPIR_Datatype *derived;
    MPIR_Datatype_get_ptr(type, derived);
    element->size = (size_t)derived->size;
    element->extent = derived->extent;
    element->is_dense =
        derived->is_contig && derived->true_lb == 0 && derived->extent == derived->size;
}

/* The bindings have checked the operation and the type, so this is not the program's mistake. */
static void require(int mpi_errno)
{
    if (mpi_errno != MPI_SUCCESS)
        em_abort("a collective could not pack or reduce its elements.");
}

/* In integers, because `buffer` may be MPI_BOTTOM. */
static void *address_of(const em_element *element, const void *buffer, size_t index)
{
    return MPIR_get_contig_ptr(buffer, (MPI_Aint)index * element->extent);
}

void em_element_pack(const em_element *element, const void *buffer, size_t first, size_t count,
                     void *packed)
{
    const void *start = address_of(element, buffer, first);
    MPI_Aint bytes = (MPI_Aint)(count * element->size);
    if (element->is_dense)
        memcpy(packed, start, (size_t)bytes);
    else
        require(MPIR_Typerep_pack(start, (MPI_Aint)count, element->type, 0, packed, bytes, &bytes,
                                  MPIR_TYPEREP_FLAG_NONE));
}

void em_element_unpack(const em_element *element, const void *packed, size_t count, void *buffer,
                       size_t first)
{
    void *start = address_of(element, buffer, first);
    MPI_Aint bytes = (MPI_Aint)(count * element->size);
    if (!element->is_dense)
        require(MPIR_Typerep_unpack(packed, bytes, start, (MPI_Aint)count, element->type, 0, &bytes,
                                    MPIR_TYPEREP_FLAG_NONE));
    else if (start != packed)
        memcpy(start, packed, (size_t)bytes);
}

void *em_element_scratch(const em_element *element, size_t count, void **scratch)
{
    MPI_Aint true_lb, true_extent;
    MPIR_Type_get_true_extent_impl(element->type, &true_lb, &true_extent);
    /* A user's function may assign whole structures, padding and all. */
    MPI_Aint margin = MPL_MIN(MPL_MAX(element->extent - true_extent, 0), BLOCK_BYTES);
    MPI_Aint reach = (MPI_Aint)(MPL_MAX(count, 1) - 1) * element->extent;
    *scratch = em_scratch_take((size_t)(labs(reach) + true_extent + 2 * margin + ALIGNMENT));
    return MPIR_get_contig_ptr(*scratch, -((true_lb + MPL_MIN(reach, 0) - margin) & -ALIGNMENT));
}

static void combine_through_copies(const em_element *element, const char *left, const char *right,
                                   char *out, size_t count)
{
    size_t block = element->extent > 0 ? (size_t)MPL_MAX(BLOCK_BYTES / element->extent, 1) : 1;
    block = MPL_MIN(block, count);
    void *scratch[2] = {NULL, NULL};
    void *inout = em_element_scratch(element, block, &scratch[0]);
    void *in = element->is_dense ? NULL : em_element_scratch(element, block, &scratch[1]);
    for (size_t done = 0; done < count; done += block) {
        size_t now = MPL_MIN(block, count - done), offset = done * element->size;
        if (!element->is_dense)
            em_element_unpack(element, left + offset, now, in, 0);
        em_element_unpack(element, right + offset, now, inout, 0);
        require(MPIR_Reduce_local(element->is_dense ? left + offset : in, inout, (MPI_Aint)now,
                                  element->type, element->op));
        em_element_pack(element, inout, 0, now, out + offset);
    }
    em_scratch_return(scratch[0]);
    em_scratch_return(scratch[1]);
}

/* Operands are never swapped, even if they commute: a NaN or a signed zero would show it. */
void em_element_combine(const em_element *element, const void *left, const void *right, void *out,
                        size_t count)
{
    if (element->kernel) {
        element->kernel(left, right, out, count);
    } else if (element->is_dense && out != left) {
        em_element_unpack(element, right, count, out, 0);
        require(MPIR_Reduce_local(left, out, (MPI_Aint)count, element->type, element->op));
    } else {
        combine_through_copies(element, left, right, out, count);
    }
}
