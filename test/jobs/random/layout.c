#include "layout.h"

#include <stdio.h>

static struct layout *new_layout(long most_runs)
{
    struct layout *layout = NEW(struct layout, 1);
    layout->runs = NEW(struct run, most_runs);
    return layout;
}

static void add_run(struct layout *layout, MPI_Aint offset, MPI_Aint length)
{
    long count = layout->run_count;
    if (count == 0 || offset < layout->low)
        layout->low = offset;
    if (count == 0 || offset + length > layout->high)
        layout->high = offset + length;
    if (count && layout->runs[count - 1].offset + layout->runs[count - 1].length == offset)
        layout->runs[count - 1].length += length;
    else
        layout->runs[layout->run_count++] = (struct run){offset, length};
}

static void add_elements(struct layout *layout, const struct layout *child, MPI_Aint at, long count)
{
    layout->units += count * child->units;
    for (long i = 0; i < count; i++)
        for (long r = 0; r < child->run_count; r++)
            add_run(layout, at + i * child->extent + child->runs[r].offset, child->runs[r].length);
}

/* Takes over the type that a constructor has just made. */
static struct layout *finish(struct layout *layout, const char *constructor, long argument,
                             const struct layout *child)
{
    MPI_Aint lower_bound;
    MPI_Type_commit(&layout->type);
    MPI_Type_get_extent(step_own_type(layout->type), &lower_bound, &layout->extent);
    snprintf(layout->name, sizeof layout->name, "%.12s(%ld, %.200s)", constructor, argument,
             child->name);
    return layout;
}

const struct layout *plain_layout(const struct unit *unit)
{
    int fields = unit_fields(unit), ones[] = {1, 1, 1};
    MPI_Aint offsets[3], lower_bound;
    MPI_Datatype types[3];
    struct layout *layout = new_layout(fields);
    for (int i = 0; i < fields; i++) {
        offsets[i] = unit->fields[i].offset;
        types[i] = unit->fields[i].type;
        add_run(layout, offsets[i], unit->fields[i].size);
    }
    layout->units = 1;
    layout->type = unit->type;
    if (unit->family == MIXED) {
        MPI_Type_create_struct(fields, ones, offsets, types, &layout->type);
        MPI_Type_commit(&layout->type);
        step_own_type(layout->type);
    }
    MPI_Type_get_extent(layout->type, &lower_bound, &layout->extent);
    snprintf(layout->name, sizeof layout->name, "%s", unit->name);
    return layout;
}

static struct layout *resized(const struct layout *child, MPI_Aint lower_bound, MPI_Aint extent)
{
    struct layout *layout = new_layout(child->run_count);
    add_elements(layout, child, 0, 1);
    MPI_Type_create_resized(child->type, lower_bound, extent, &layout->type);
    return finish(layout, "resized", extent, child);
}

static struct layout *contiguous(const struct layout *child, long count)
{
    struct layout *layout = new_layout(count * child->run_count);
    add_elements(layout, child, 0, count);
    MPI_Type_contiguous(count, child->type, &layout->type);
    return finish(layout, "contiguous", count, child);
}

static struct layout *vector(struct dice *dice, const struct layout *child, long blocks,
                             long length, long stride)
{
    struct layout *layout = new_layout(blocks * length * child->run_count);
    for (long i = 0; i < blocks; i++)
        add_elements(layout, child, i * stride * child->extent, length);
    if (one_in(dice, 2))
        MPI_Type_vector(blocks, length, stride, child->type, &layout->type);
    else
        MPI_Type_create_hvector(blocks, length, stride * child->extent, child->type, &layout->type);
    return finish(layout, stride < 0 ? "backwards" : "vector", blocks, child);
}

/* A few blocks, some of them empty, out of order and partly below the buffer's address. */
static struct layout *indexed(struct dice *dice, const struct layout *child, long count)
{
    enum { MOST = 5 };
    int blocks = 1 + roll(dice, MOST), *order = shuffled(dice, blocks), lengths[MOST], places[MOST];
    MPI_Aint offsets[MOST];
    MPI_Datatype types[MOST];
    long left = count, next = roll(dice, 7) - 4;
    for (int i = 0; i < blocks; i++) {
        int block = order[i];
        lengths[block] = i == blocks - 1 ? left : roll(dice, left + 1);
        places[block] = next;
        offsets[block] = next * child->extent;
        types[block] = child->type;
        left -= lengths[block];
        next += lengths[block] + roll(dice, 2);
    }
    struct layout *layout = new_layout(count * child->run_count);
    for (int i = 0; i < blocks; i++)
        add_elements(layout, child, offsets[i], lengths[i]);
    static const char *const names[] = {"indexed", "hindexed", "struct"};
    long constructor = roll(dice, COUNT(names));
    if (constructor == 0)
        MPI_Type_indexed(blocks, lengths, places, child->type, &layout->type);
    else if (constructor == 1)
        MPI_Type_create_hindexed(blocks, lengths, offsets, child->type, &layout->type);
    else
        MPI_Type_create_struct(blocks, lengths, offsets, types, &layout->type);
    return finish(layout, names[constructor], count, child);
}

static struct layout *subarray(struct dice *dice, const struct layout *child, long count)
{
    int columns = roll_divisor(dice, count), rows = count / columns, part[] = {rows, columns};
    int start[] = {roll(dice, 2), roll(dice, 2)}, whole[] = {rows + 1, columns + 1};
    struct layout *layout = new_layout(count * child->run_count);
    for (long row = 0; row < rows; row++)
        add_elements(layout, child, ((start[0] + row) * whole[1] + start[1]) * child->extent,
                     columns);
    MPI_Type_create_subarray(2, whole, part, start, MPI_ORDER_C, child->type, &layout->type);
    return finish(layout, "subarray", rows, child);
}

/* A struct of two different types, the second before or after the first. */
static struct layout *joined(struct dice *dice, const struct layout *first,
                             const struct layout *second, int alignment)
{
    MPI_Aint after = first->high - second->low + alignment - 1;
    MPI_Aint before = second->high - first->low + alignment - 1;
    MPI_Aint offsets[] = {0, (one_in(dice, 2) ? after : -before) / alignment * alignment};
    offsets[1] += offsets[1] + second->high > first->low ? alignment : -alignment;
    struct layout *layout = new_layout(first->run_count + second->run_count);
    add_elements(layout, first, offsets[0], 1);
    add_elements(layout, second, offsets[1], 1);
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, (MPI_Datatype[]){first->type, second->type},
                           &layout->type);
    return finish(layout, "joined", first->units, second);
}

static const struct layout *separate(struct dice *, const struct unit *, long units, int depth);

static const struct layout *compose(struct dice *dice, const struct unit *unit, long units,
                                    int depth)
{
    if (depth == 0 || one_in(dice, 4))
        return units == 1 ? plain_layout(unit) : contiguous(plain_layout(unit), units);
    if (one_in(dice, 8)) {
        long some = roll(dice, units + 1);
        const struct layout *first = separate(dice, unit, some, depth - 1);
        const struct layout *second = separate(dice, unit, units - some, depth - 1);
        return joined(dice, first, second, unit_alignment(unit));
    }
    long count = units ? roll_divisor(dice, units) : roll(dice, 3);
    const struct layout *child = separate(dice, unit, count ? units / count : 1, depth - 1);
    long length = count ? roll_divisor(dice, count) : 1, stride = length + roll(dice, 2);
    switch (roll(dice, count ? 5 : 4)) {
    case 0:
        return contiguous(child, count);
    case 1:
        return vector(dice, child, count / length, length, one_in(dice, 4) ? -stride : stride);
    case 2:
    case 3:
        return indexed(dice, child, count);
    default:
        return subarray(dice, child, count);
    }
}

/* A type whose elements lie aligned and one after another, however many there are. */
static const struct layout *separate(struct dice *dice, const struct unit *unit, long units,
                                     int depth)
{
    const struct layout *layout = compose(dice, unit, units, depth);
    MPI_Aint alignment = unit_alignment(unit), span = layout->high - layout->low;
    if (layout->extent >= span && layout->extent % alignment == 0 && !one_in(dice, 5))
        return layout;
    MPI_Aint extent = ((span + alignment - 1) / alignment + roll(dice, 3)) * alignment;
    return resized(layout, (roll(dice, 5) - 3) * alignment, extent);
}

const struct layout *roll_layout(struct dice *dice, const struct unit *unit, long units,
                                 long elements)
{
    int depth = units * elements > 20000 ? 1 : 2;
    if (units == 1 && one_in(dice, 2))
        return plain_layout(unit);
    if (units > 1 && one_in(dice, 8)) {
        /* A column of a matrix: the elements interleave. */
        const struct layout *cell = plain_layout(unit);
        return resized(vector(dice, cell, units, 1, elements + 1), 0, cell->extent);
    }
    const struct layout *layout = separate(dice, unit, units, depth);
    return one_in(dice, 12) ? resized(layout, 0, -layout->extent) : layout;
}
