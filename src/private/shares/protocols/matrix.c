/* Each lane multiplies the elements of A that it holds, a band of rows at a time, by all of B,
 * which the ranks put together a tile at a time. Then they hand the band's sums to the lanes that
 * hold those outputs. A party's ranks trust each other, so none of this is masked. */
#include "private/shares/protocols/matrix.h"

#include <string.h>

#include "base/bytes.h"
#include "base/vectorise.h"
#include "private/shares/link.h"
#include "private/shares/store.h"

/* A group of a tile's columns fits the first-level cache. */
enum { GROUP = 4, TILE_DEPTH = 256, TILE_COLUMNS = 64 };
enum { TILE_WORDS = 2 * TILE_DEPTH * TILE_COLUMNS };

typedef struct {
    em_trio *trio;
    em_share *result;
    const em_share *a, *b;
    em_dimensions size;
    size_t band_rows;
    size_t band;            /* its number */
    em_range depth, across; /* the tile's rows and columns of B */
    uint64_t *tile;         /* for each column, `depth` words of b0 + b1 and then of b0 */
    uint64_t *sums;         /* the band's rows by the tile's columns */
} product;

static em_range band_of(const product *p, int lane)
{
    em_range held = em_lane_range(p->trio, p->a->shape.count, lane);
    if (held.count == 0 || p->size.inner == 0)
        return (em_range){0};
    size_t first = held.first / p->size.inner, last = (held.first + held.count - 1) / p->size.inner;
    return em_range_overlap((em_range){first, last - first + 1},
                            (em_range){first + p->band * p->band_rows, p->band_rows});
}

static void assemble_tile(product *p)
{
    size_t depth = p->depth.count, words = 2 * depth * p->across.count;
    if (p->trio->federation->ranks > 1)
        memset(p->tile, 0, words * sizeof *p->tile);
    for (size_t row = 0; row < depth; row++) {
        size_t start = (p->depth.first + row) * p->size.columns + p->across.first;
        em_range own = em_range_overlap((em_range){start, p->across.count}, p->b->held);
        for (size_t i = own.first; i < own.first + own.count; i++) {
            em_pair b = em_pair_at(p->b->words, i - p->b->held.first);
            uint64_t *out = p->tile + 2 * depth * (i - start) + row;
            out[0] = *b.first + *b.second;
            out[depth] = *b.first;
        }
    }
    em_trio_pool(p->trio, p->tile, words);
}

static inline __attribute__((always_inline)) void multiply_columns(uint64_t *sums, int columns,
                                                                   em_pair a, const uint64_t *b,
                                                                   size_t depth, size_t count)
{
    uint64_t totals[GROUP] = {0};
    for (size_t i = 0; i < count; i++)
        for (int j = 0; j < columns; j++)
            totals[j] +=
                a.first[i] * b[2 * j * depth + i] + a.second[i] * b[(2 * j + 1) * depth + i];
    for (int j = 0; j < columns; j++)
        sums[j] += totals[j];
}

EM_VECTORISED static void multiply_group(uint64_t *sums, size_t columns, em_pair a,
                                         const uint64_t *b, size_t depth, size_t count)
{
    if (columns >= GROUP)
        multiply_columns(sums, GROUP, a, b, depth, count);
    else
        for (size_t j = 0; j < columns; j++)
            multiply_columns(sums + j, 1, a, b + 2 * j * depth, depth, count);
}

static void multiply_by_tile(product *p)
{
    em_range rows = band_of(p, p->trio->lane);
    for (size_t column = 0; column < p->across.count; column += GROUP) {
        for (size_t row = 0; row < rows.count; row++) {
            size_t start = (rows.first + row) * p->size.inner + p->depth.first;
            em_range own = em_range_overlap((em_range){start, p->depth.count}, p->a->held);
            if (own.count)
                multiply_group(p->sums + row * p->across.count + column, p->across.count - column,
                               em_pair_at(p->a->words, own.first - p->a->held.first),
                               p->tile + 2 * p->depth.count * column + (own.first - start),
                               p->depth.count, own.count);
        }
    }
}

static void deliver_sums(product *p, int lane)
{
    em_range rows = band_of(p, lane);
    size_t words = rows.count * p->across.count;
    uint64_t *sums = lane == p->trio->lane ? p->sums : p->trio->message;
    if (lane != p->trio->lane)
        memset(sums, 0, words * sizeof *sums);
    em_trio_pool(p->trio, sums, words);
    for (size_t row = 0; row < rows.count; row++) {
        size_t start = (rows.first + row) * p->size.columns + p->across.first;
        em_range own = em_range_overlap((em_range){start, p->across.count}, p->result->held);
        for (size_t i = own.first; i < own.first + own.count; i++)
            p->result->words.first[i - p->result->held.first] +=
                sums[row * p->across.count + (i - start)];
    }
}

static bool is_band_left(const product *p)
{
    for (int lane = 0; lane < p->trio->lanes; lane++)
        if (band_of(p, lane).count)
            return true;
    return false;
}

static void multiply_band(product *p)
{
    for (size_t column = 0; column < p->size.columns; column += TILE_COLUMNS) {
        p->across = (em_range){column, em_min_size(p->size.columns - column, TILE_COLUMNS)};
        memset(p->sums, 0, band_of(p, p->trio->lane).count * p->across.count * sizeof *p->sums);
        for (size_t row = 0; row < p->size.inner; row += TILE_DEPTH) {
            p->depth = (em_range){row, em_min_size(p->size.inner - row, TILE_DEPTH)};
            assemble_tile(p);
            multiply_by_tile(p);
        }
        for (int lane = 0; lane < p->trio->lanes; lane++)
            deliver_sums(p, lane);
    }
}

void em_matrix_terms(em_share *result, const em_share *a, const em_share *b, em_dimensions size)
{
    em_trio *trio = result->trio;
    product p = {.trio = trio, .result = result, .a = a, .b = b, .size = size};
    if (result->shape.count == 0 || !(p.tile = em_trio_take_together(trio, TILE_WORDS)))
        return;
    p.sums = trio->spare[0];
    p.band_rows = EM_TRIO_WORDS / em_min_size(size.columns, TILE_COLUMNS);
    memset(result->words.first, 0, result->held.count * sizeof(uint64_t));
    for (; is_band_left(&p); p.band++)
        multiply_band(&p);
    em_store_give(p.tile, TILE_WORDS);
}
