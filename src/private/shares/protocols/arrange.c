/* Each rank writes what it holds of a stretch of the result, and the ranks pool that. */
#include "private/shares/protocols/arrange.h"

#include <string.h>

#include "base/bytes.h"
#include "private/shares/protocols/task.h"
#include "private/shares/store.h"

typedef struct {
    int part_count, part;
    em_share *const *parts;
    const MPI_Count *indices; /* of what is left */
    size_t position;          /* in the part */
} source;

/* Moves on by up to `most` consecutive elements, of the part at which it leaves the source. */
static em_range next_run(source *from, size_t most)
{
    if (from->indices)
        return (em_range){(size_t)*from->indices++, 1};
    while (from->position == from->parts[from->part]->shape.count) {
        from->part = from->part + 1 < from->part_count ? from->part + 1 : 0;
        from->position = 0;
    }
    em_range run = {from->position,
                    em_min_size(most, from->parts[from->part]->shape.count - from->position)};
    from->position += run.count;
    return run;
}

/* `out` has zeros there. */
static void copy_elements(const em_shape *shape, em_pair out, size_t to, em_pair in, size_t from,
                          size_t count)
{
    if (shape->ring == EM_RING_INTEGERS) {
        for (size_t i = 0; i < count; i++) {
            out.first[to + i] = in.first[from + i];
            out.second[to + i] = in.second[from + i];
        }
        return;
    }
    for (size_t part = 0; count > 0; count -= part, to += part, from += part) {
        part = em_min_size(count, 64 - (to % 64 > from % 64 ? to % 64 : from % 64));
        uint64_t mask = UINT64_MAX >> (64 - part);
        em_pair a = em_pair_at(in, from / 64 * shape->width);
        em_pair b = em_pair_at(out, to / 64 * shape->width);
        for (size_t plane = 0; plane < shape->width; plane++) {
            b.first[plane] |= (a.first[plane] >> from % 64 & mask) << to % 64;
            b.second[plane] |= (a.second[plane] >> from % 64 & mask) << to % 64;
        }
    }
}

static void fill(const em_shape *shape, em_pair out, size_t count, source *from)
{
    for (size_t done = 0; done < count;) {
        em_range run = next_run(from, count - done);
        const em_share *part = from->parts[from->part];
        em_range own = em_range_overlap(run, part->held);
        copy_elements(shape, out, done + (own.first - run.first), part->words,
                      own.first - part->held.first, own.count);
        done += run.count;
    }
}

void em_shares_arrange(em_share *result, int part_count, em_share *const parts[],
                       const MPI_Count *indices)
{
    const em_shape *shape = &result->shape;
    size_t each = em_blocks_in_a_message(shape) * EM_BLOCK_ELEMENTS;
    size_t room = 2 * em_shape_words(shape, em_min_size(each, shape->count));
    uint64_t *buffer = em_trio_take_together(result->trio, room);
    source from = {.part_count = part_count, .parts = parts, .indices = indices};
    for (size_t first = 0; buffer && first < shape->count; first += each) {
        em_range stretch = {first, em_min_size(each, shape->count - first)};
        size_t words = em_shape_words(shape, stretch.count);
        em_pair pooled = {buffer, buffer + words};
        memset(buffer, 0, 2 * words * sizeof *buffer);
        fill(shape, pooled, stretch.count, &from);
        em_trio_pool(result->trio, buffer, 2 * words);

        em_range own = em_range_overlap(stretch, result->held);
        for (int c = EM_FIRST; own.count && c <= EM_SECOND; c++)
            memcpy(em_component(result->words, c) +
                       em_shape_words(shape, own.first - result->held.first),
                   em_component(pooled, c) + em_shape_words(shape, own.first - first),
                   em_shape_words(shape, own.count) * sizeof *buffer);
    }
    em_store_give(buffer, room);
}
