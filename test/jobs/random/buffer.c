#include "buffer.h"

#include <stdint.h>
#include <string.h>

enum { GUARD_BYTES = 256, FILLER = 0xa5, ALIGNMENT = 16 };

struct bounds {
    MPI_Aint low, high;
};

static MPI_Aint round_up(MPI_Aint bytes)
{
    return (bytes + ALIGNMENT - 1) & -ALIGNMENT;
}

/* Aligned bounds of `count` elements. */
static struct bounds bounds_of(const struct layout *layout, long count)
{
    MPI_Aint last = (count ? count - 1 : 0) * layout->extent;
    return (struct bounds){-round_up(-layout->low - (last < 0 ? last : 0)),
                           round_up(layout->high + (last > 0 ? last : 0))};
}

static void set_memory(struct buffer *buffer, void *memory)
{
    buffer->memory = memory;
    buffer->base = (void *)((uintptr_t)memory + buffer->origin);
}

static struct buffer allocate(int blocks, const struct layout **layouts, int *counts,
                              int *displacements, bool in_bytes)
{
    struct buffer buffer = {.count = blocks ? counts[0] : 0,
                            .type = blocks ? layouts[0]->type : MPI_INT,
                            .blocks = blocks,
                            .counts = counts,
                            .displacements = displacements,
                            .offsets = NEW(MPI_Aint, blocks),
                            .types = NEW(MPI_Datatype, blocks),
                            .layouts = layouts};
    struct bounds all = {0, 0};
    for (int i = 0; i < blocks; i++) {
        struct bounds block = bounds_of(layouts[i], counts[i]);
        MPI_Aint at = displacements[i] * (in_bytes ? 1 : layouts[i]->extent);
        buffer.offsets[i] = at;
        buffer.types[i] = layouts[i]->type;
        all.low = i == 0 || at + block.low < all.low ? at + block.low : all.low;
        all.high = i == 0 || at + block.high > all.high ? at + block.high : all.high;
    }
    buffer.origin = GUARD_BYTES + round_up(-all.low);
    buffer.size = buffer.origin + all.high + GUARD_BYTES;
    buffer.expected = memset(NEW(char, buffer.size), FILLER, buffer.size);
    set_memory(&buffer, memset(NEW(char, buffer.size), FILLER, buffer.size));
    return buffer;
}

struct buffer buffer_of(const struct layout *layout, long count)
{
    const struct layout **layouts = NEW(const struct layout *, 1);
    int *counts = NEW(int, 1);
    layouts[0] = layout;
    counts[0] = count;
    return allocate(1, layouts, counts, NEW(int, 1), true);
}

struct buffer ignored_buffer(struct dice *dice)
{
    if (one_in(dice, 2))
        return (struct buffer){.type = MPI_DATATYPE_NULL};
    return (struct buffer){.type = MPI_DOUBLE, .count = roll(dice, 100000)};
}

struct buffer place_blocks(struct dice *dice, int blocks, const struct layout **layouts,
                           int *counts)
{
    int *displacements = NEW(int, blocks), *order = shuffled(dice, blocks);
    MPI_Aint next = -ALIGNMENT * roll(dice, 3);
    for (int i = 0; i < blocks; i++) {
        struct bounds block = bounds_of(layouts[order[i]], counts[order[i]]);
        displacements[order[i]] = next - block.low;
        next += block.high - block.low + ALIGNMENT * roll(dice, 2);
    }
    return allocate(blocks, layouts, counts, displacements, true);
}

/* The units in an element, where every block is a multiple of `common` units. No data at all is
 * either no elements or any number of empty ones. */
static long roll_element(struct dice *dice, long common)
{
    return common ? roll_divisor(dice, common) : roll(dice, 2) * roll(dice, 4) + roll(dice, 2);
}

static int roll_count(struct dice *dice, long units, long element)
{
    return element ? units / element : roll(dice, 4);
}

const struct layout *roll_block(struct dice *dice, const struct unit *unit, long units, int *count)
{
    long element = roll_element(dice, units);
    *count = roll_count(dice, units, element);
    return roll_layout(dice, unit, element, *count);
}

static long common_divisor(long a, long b)
{
    return b ? common_divisor(b, a % b) : a;
}

struct buffer roll_buffer(struct dice *dice, const struct unit *unit, enum shape shape, int blocks,
                          const long *units)
{
    const struct layout **layouts = NEW(const struct layout *, blocks);
    int *counts = NEW(int, blocks), *displacements = NEW(int, blocks);
    if (shape == W) {
        for (int i = 0; i < blocks; i++) {
            layouts[i] = roll_block(dice, unit, units[i], &counts[i]);
            describe("block %d: %d of %s", i, counts[i], layouts[i]->name);
        }
        return place_blocks(dice, blocks, layouts, counts);
    }

    long common = 0;
    for (int i = 0; i < blocks; i++)
        common = common_divisor(common, units[i]);
    long element = roll_element(dice, common), elements = 0;
    bool scattered = shape == V && !one_in(dice, 3);
    int *order = shuffled(dice, blocks), first = scattered ? roll(dice, 5) - 2 : 0;
    for (int i = 0; i < blocks; i++) {
        int block = scattered ? order[i] : i;
        counts[block] = shape == REGULAR && i ? counts[0] : roll_count(dice, units[block], element);
        displacements[block] = first + elements;
        elements += counts[block] + (scattered ? roll(dice, 2) : 0);
    }
    const struct layout *layout = roll_layout(dice, unit, element, elements);
    for (int i = 0; i < blocks; i++)
        layouts[i] = layout;
    describe("%d blocks, the first %d of %s", blocks, blocks ? counts[0] : 0, layout->name);
    return allocate(blocks, layouts, counts, displacements, false);
}

void buffer_move(struct buffer *buffer, void *memory)
{
    set_memory(buffer, memcpy(memory, buffer->memory, buffer->size));
}

/* Writes bytes `from` to `to` of a block into `image`: from packed data, or else from the memory.
 */
static void write_block(const struct buffer *buffer, int block, unsigned char *image,
                        const unsigned char *data, long from, long to)
{
    const struct layout *layout = buffer->layouts[block];
    long done = 0;
    for (long i = 0; i < buffer->counts[block] && done < to; i++) {
        MPI_Aint element = buffer->origin + buffer->offsets[block] + i * layout->extent;
        for (long r = 0; r < layout->run_count && done < to; r++) {
            MPI_Aint at = element + layout->runs[r].offset, length = layout->runs[r].length;
            length = length < to - done ? length : to - done;
            if (done >= from)
                memcpy(image + at, data ? data + done : buffer->memory + at, length);
            done += length;
        }
    }
}

void buffer_expect(struct buffer *buffer, int block, const unsigned char *data, long bytes)
{
    write_block(buffer, block, buffer->expected, data, 0, bytes);
}

void buffer_fill(struct buffer *buffer, int block, const unsigned char *data, long bytes)
{
    write_block(buffer, block, buffer->memory, data, 0, bytes);
    buffer_expect(buffer, block, data, bytes);
}

void buffer_undefined_after(struct buffer *buffer, int block, long bytes)
{
    write_block(buffer, block, buffer->expected, NULL, bytes, buffer->size);
}

void buffer_check(const struct buffer *buffer, const char *name)
{
    if (!buffer->size || memcmp(buffer->memory, buffer->expected, buffer->size) == 0)
        return;
    MPI_Aint at = 0;
    while (buffer->memory[at] == buffer->expected[at])
        at++;
    fail("%s: byte %ld is %#x, not %#x (the filler is %#x)", name, (long)(at - buffer->origin),
         buffer->memory[at], buffer->expected[at], FILLER);
}
