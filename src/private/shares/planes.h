/* Bit slicing. A block is 64 elements. Its word in plane p holds their bits p, the first element's
 * lowest, so one instruction on words is a gate for every element. */
#ifndef EM_PRIVATE_SHARES_PLANES_H
#define EM_PRIVATE_SHARES_PLANES_H

#include <stddef.h>
#include <stdint.h>

enum { EM_BLOCK_ELEMENTS = 64 };

static inline size_t em_blocks_of(size_t elements)
{
    return (elements + EM_BLOCK_ELEMENTS - 1) / EM_BLOCK_ELEMENTS;
}

/* Block b's word in plane p is words[p * plane_stride + b * block_stride]. */
typedef struct {
    uint64_t *words;
    size_t plane_stride, block_stride;
} em_planes;

static inline em_planes em_planes_from(em_planes planes, size_t plane)
{
    planes.words += plane * planes.plane_stride;
    return planes;
}

/* Writes the lowest `width` planes of `count` values. Zeros fill up the last block. */
void em_planes_slice(em_planes out, unsigned width, const uint64_t *values, size_t count);

/* The reverse, with zeros above `width`. */
void em_planes_unslice(uint64_t *values, size_t count, em_planes in, unsigned width);

void em_planes_copy(em_planes out, em_planes in, size_t width, size_t blocks);

#endif
