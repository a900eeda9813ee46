#include "mpi/coll/encrypted/engine/block.h"

#include <sys/param.h>

/* Stays in the first cache. */
#define COPY_BYTES 16384

static em_block block_at(const void *address, ptrdiff_t offset, ptrdiff_t count,
                         const em_element *element)
{
    size_t size = (size_t)count * element->size;
    return (em_block){em_displaced(address, offset), size,
                      element->is_dense || size == 0 ? EM_NO_HANDLE : element->type_handle};
}

/* The type beside a count of 0 may be MPI_DATATYPE_NULL. */
static void describe_if(bool is_used, em_element *element, em_handle type)
{
    if (is_used && element->type_handle != type)
        em_runtime_describe(element, type, EM_NO_HANDLE);
}

em_blocks em_blocks_in_a_row(const void *address, ptrdiff_t count, em_handle type)
{
    if (count == 0)
        return (em_blocks){0};
    em_element element;
    em_runtime_describe(&element, type, EM_NO_HANDLE);
    return (em_blocks){block_at(address, 0, count, &element), count * element.extent, NULL};
}

em_blocks em_blocks_placed(int ranks, const void *address, const ptrdiff_t *counts,
                           const ptrdiff_t *displacements, em_handle type)
{
    em_block *each = em_scratch_take((size_t)ranks * sizeof *each);
    em_element element = {0};
    ptrdiff_t next = 0;
    for (int rank = 0; rank < ranks; rank++) {
        describe_if(counts[rank] != 0, &element, type);
        ptrdiff_t place = displacements ? displacements[rank] : next;
        each[rank] = block_at(address, place * element.extent, counts[rank], &element);
        next += counts[rank];
    }
    return (em_blocks){.each = each};
}

em_blocks em_blocks_typed(int ranks, const void *address, const ptrdiff_t *counts,
                          const ptrdiff_t *offsets, const em_handle *types)
{
    em_block *each = em_scratch_take((size_t)ranks * sizeof *each);
    em_element element = {0};
    for (int rank = 0; rank < ranks; rank++) {
        describe_if(counts[rank] != 0, &element, types[rank]);
        each[rank] = block_at(address, offsets[rank], counts[rank], &element);
    }
    return (em_blocks){.each = each};
}

size_t em_blocks_longest(const em_blocks *blocks, int ranks)
{
    size_t longest = blocks->first.size;
    for (int rank = 0; blocks->each && rank < ranks; rank++)
        longest = MAX(longest, blocks->each[rank].size);
    return longest;
}

void em_block_pack_derived(em_block block, void *packed, size_t size)
{
    em_walk *walk = em_runtime_walk(block);
    em_runtime_walk_pack(walk, packed, size);
    em_runtime_walk_end(walk);
}

void em_block_unpack_derived(em_block block, const void *packed, size_t size)
{
    em_walk *walk = em_runtime_walk(block);
    em_runtime_walk_unpack(walk, packed, size);
    em_runtime_walk_end(walk);
}

void em_block_copy(em_block from, em_block to)
{
    if (em_is_packed(from)) {
        /* Some programs pass one buffer twice, where they mean MPI_IN_PLACE. */
        if (from.address != to.address || !em_is_packed(to))
            em_block_unpack(to, from.address, from.size);
        return;
    }
    if (em_is_packed(to)) {
        em_block_pack(from, to.address, from.size);
        return;
    }
    em_walk *reading = em_runtime_walk(from), *writing = em_runtime_walk(to);
    char *packed = em_scratch_take(COPY_BYTES);
    for (size_t done = 0; done < from.size; done += COPY_BYTES) {
        em_runtime_walk_pack(reading, packed, MIN(COPY_BYTES, from.size - done));
        em_runtime_walk_unpack(writing, packed, MIN(COPY_BYTES, from.size - done));
    }
    em_scratch_return(packed);
    em_runtime_walk_end(reading);
    em_runtime_walk_end(writing);
}

void em_block_read(em_block block, em_walk **walk, size_t offset, size_t size, void *packed)
{
    if (size == 0)
        return;
    if (em_is_packed(block)) {
        if ((char *)block.address + offset != packed)
            memcpy(packed, (char *)block.address + offset, size);
        return;
    }
    if (offset == 0)
        *walk = em_runtime_walk(block);
    em_runtime_walk_pack(*walk, packed, size);
    if (offset + size == block.size)
        em_runtime_walk_end(*walk);
}

void em_block_write(em_block block, em_walk **walk, size_t offset, size_t size, const void *packed)
{
    if (size == 0)
        return;
    if (em_is_packed(block)) {
        if ((char *)block.address + offset != packed)
            memcpy((char *)block.address + offset, packed, size);
        return;
    }
    if (offset == 0)
        *walk = em_runtime_walk(block);
    em_runtime_walk_unpack(*walk, packed, size);
    if (offset + size == block.size)
        em_runtime_walk_end(*walk);
}
