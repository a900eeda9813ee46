/* Memory that a call reads or writes, beside the bytes that the model says it must hold.
 * Every byte is compared: the data, the gaps between, and guard bytes at both ends. */
#ifndef EM_RANDOM_BUFFER_H
#define EM_RANDOM_BUFFER_H

#include "layout.h"

/* How a call describes its blocks: with one count, as in the v forms, or as in the w forms. */
enum shape { REGULAR, V, W };

struct buffer {
    void *base; /* what MPI is given. With some types it lies outside the memory. */
    int count;  /* these two describe the first block */
    MPI_Datatype type;

    int blocks;
    int *counts;
    int *displacements; /* in elements, or for W in bytes */
    MPI_Aint *offsets;  /* in bytes */
    MPI_Datatype *types;
    const struct layout **layouts;

    unsigned char *memory, *expected;
    MPI_Aint size, origin; /* `origin` is the distance from `memory` to `base` */
};

/* Blocks of units[i] units each, in random datatypes. */
struct buffer roll_buffer(struct dice *dice, const struct unit *unit, enum shape shape, int blocks,
                          const long *units);

/* Blocks of counts[i] elements of layouts[i], in random places. */
struct buffer place_blocks(struct dice *dice, int blocks, const struct layout **layouts,
                           int *counts);

/* One block. */
struct buffer buffer_of(const struct layout *layout, long count);

/* The arguments for a buffer that MPI must ignore. */
struct buffer ignored_buffer(struct dice *dice);

/* A layout and a count that make `units` units. */
const struct layout *roll_block(struct dice *dice, const struct unit *unit, long units, int *count);

/* Moves the buffer to `size` bytes that the caller owns. */
void buffer_move(struct buffer *buffer, void *memory);

/* Puts packed data at the start of a block. */
void buffer_fill(struct buffer *buffer, int block, const unsigned char *data, long bytes);

/* Says that the call will put this packed data at the start of a block. */
void buffer_expect(struct buffer *buffer, int block, const unsigned char *data, long bytes);

/* Accepts whatever a block holds now, except for its first `bytes`. */
void buffer_undefined_after(struct buffer *buffer, int block, long bytes);

void buffer_check(const struct buffer *buffer, const char *name);

#endif
