#include "private/shares/planes.h"

#include <string.h>

#include "base/bytes.h"
#include "base/vectorise.h"

/* So many blocks are transposed side by side, which fills the widest vectors. */
enum { SIDE = 8, TILE_ELEMENTS = SIDE * EM_BLOCK_ELEMENTS };

typedef struct {
    _Alignas(64) uint64_t rows[64][SIDE];
} tile;

/* Swaps the off-diagonal quarters of every square whose side is twice `half`. */
static inline __attribute__((always_inline)) void swap_quarters(tile *t, unsigned half)
{
    const uint64_t low = UINT64_MAX / (((uint64_t)1 << half) + 1);
    for (unsigned square = 0; square < 64; square += 2 * half) {
        uint64_t *upper = (uint64_t *)t + square * SIDE, *lower = upper + half * SIDE;
        EM_INDEPENDENT
        for (unsigned i = 0; i < half * SIDE; i++) {
            uint64_t change = ((upper[i] >> half) ^ lower[i]) & low;
            lower[i] ^= change;
            upper[i] ^= change << half;
        }
    }
}

EM_VECTORISED static void transpose(tile *t)
{
    swap_quarters(t, 32);
    swap_quarters(t, 16);
    swap_quarters(t, 8);
    swap_quarters(t, 4);
    swap_quarters(t, 2);
    swap_quarters(t, 1);
}

static em_planes planes_of(tile *t)
{
    return (em_planes){(uint64_t *)t, SIDE, 1};
}

static em_planes from_block(em_planes planes, size_t block)
{
    planes.words += block * planes.block_stride;
    return planes;
}

EM_VECTORISED void em_planes_copy(em_planes out, em_planes in, size_t width, size_t blocks)
{
    if (blocks == SIDE && out.block_stride == 1 && in.block_stride == 1) {
        for (size_t p = 0; p < width; p++)
            memcpy(em_planes_from(out, p).words, em_planes_from(in, p).words, SIDE * 8);
        return;
    }
    for (size_t p = 0; p < width; p++)
        for (size_t b = 0; b < blocks; b++)
            out.words[p * out.plane_stride + b * out.block_stride] =
                in.words[p * in.plane_stride + b * in.block_stride];
}

EM_VECTORISED static void spread(tile *restrict t, const uint64_t *restrict values)
{
    for (size_t row = 0; row < 64; row++)
        for (size_t block = 0; block < SIDE; block++)
            t->rows[row][block] = values[block * EM_BLOCK_ELEMENTS + row];
}

EM_VECTORISED static void collect(uint64_t *restrict values, const tile *restrict t)
{
    for (size_t row = 0; row < 64; row++)
        for (size_t block = 0; block < SIDE; block++)
            values[block * EM_BLOCK_ELEMENTS + row] = t->rows[row][block];
}

void em_planes_slice(em_planes out, unsigned width, const uint64_t *values, size_t count)
{
    tile t;
    for (size_t done = 0; done < count; done += TILE_ELEMENTS) {
        size_t part = em_min_size(count - done, TILE_ELEMENTS);
        if (part == TILE_ELEMENTS) {
            spread(&t, values + done);
        } else {
            memset(&t, 0, sizeof t);
            for (size_t i = 0; i < part; i++)
                t.rows[i % 64][i / 64] = values[done + i];
        }
        transpose(&t);
        em_planes_copy(from_block(out, done / 64), planes_of(&t), width, em_blocks_of(part));
    }
}

void em_planes_unslice(uint64_t *values, size_t count, em_planes in, unsigned width)
{
    tile t;
    for (size_t done = 0; done < count; done += TILE_ELEMENTS) {
        size_t part = em_min_size(count - done, TILE_ELEMENTS);
        if (width < 64 || part < TILE_ELEMENTS)
            memset(&t, 0, sizeof t);
        em_planes_copy(planes_of(&t), from_block(in, done / 64), width, em_blocks_of(part));
        transpose(&t);
        if (part == TILE_ELEMENTS) {
            collect(values + done, &t);
        } else {
            for (size_t i = 0; i < part; i++)
                values[done + i] = t.rows[i % 64][i / 64];
        }
    }
}
