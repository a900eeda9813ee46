/* A block is what one rank sends to one other, as it lies in the program's buffer. It can be cut at
 * any byte, whatever its datatype. Offsets and sizes are in packed bytes. */
#ifndef EM_COLL_BLOCK_H
#define EM_COLL_BLOCK_H

#include <string.h>

#include "mpi/coll/encrypted/engine/runtime.h"
#include "mpi/coll/encrypted/engine/scratch.h"

/* A block for each rank of a communicator. */
typedef struct {
    em_block first;
    ptrdiff_t stride; /* from one rank's address to the next one's */
    em_block *each;   /* if the blocks differ in more than that */
} em_blocks;

/* In integers, because `address` may be MPI_BOTTOM, and the result may lie outside any object. */
static inline void *em_displaced(const void *address, ptrdiff_t distance)
{
    return (void *)((uintptr_t)address + (uintptr_t)distance);
}

static inline em_block em_block_of(const em_blocks *blocks, int rank)
{
    if (blocks->each)
        return blocks->each[rank];
    em_block block = blocks->first;
    block.address = em_displaced(block.address, rank * blocks->stride);
    return block;
}

/* Blocks of `count` elements, one after another. */
em_blocks em_blocks_in_a_row(const void *address, ptrdiff_t count, em_handle type);

/* One block that is the same for all ranks. */
static inline em_blocks em_blocks_alike(em_block block)
{
    return (em_blocks){.first = block};
}

static inline em_blocks em_one_block(const void *address, ptrdiff_t count, em_handle type)
{
    return em_blocks_alike(em_blocks_in_a_row(address, count, type).first);
}

/* As the calls that end in v give them. With no `displacements`, they follow each other. */
em_blocks em_blocks_placed(int ranks, const void *address, const ptrdiff_t *counts,
                           const ptrdiff_t *displacements, em_handle type);

/* As MPI_Alltoallw gives them. */
em_blocks em_blocks_typed(int ranks, const void *address, const ptrdiff_t *counts,
                          const ptrdiff_t *offsets, const em_handle *types);

size_t em_blocks_longest(const em_blocks *blocks, int ranks);

static inline void em_blocks_release(em_blocks *blocks)
{
    if (blocks->each)
        em_scratch_return(blocks->each);
}

/* These move the first `size` bytes of a block. */
void em_block_pack_derived(em_block block, void *packed, size_t size);
void em_block_unpack_derived(em_block block, const void *packed, size_t size);

static inline void em_block_pack(em_block block, void *packed, size_t size)
{
    if (!em_is_packed(block))
        em_block_pack_derived(block, packed, size);
    else if (size)
        memcpy(packed, block.address, size);
}

static inline void em_block_unpack(em_block block, const void *packed, size_t size)
{
    if (!em_is_packed(block))
        em_block_unpack_derived(block, packed, size);
    else if (size)
        memcpy(block.address, packed, size);
}

/* `to` is at least as long as `from`. */
void em_block_copy(em_block from, em_block to);

/* These move a block in parts, which must come in order and reach its end. `walk` keeps the place
 * in between, and is used only if the block is not packed. */
void em_block_read(em_block block, em_walk **walk, size_t offset, size_t size, void *packed);
void em_block_write(em_block block, em_walk **walk, size_t offset, size_t size, const void *packed);

#endif
