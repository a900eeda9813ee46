/* Each round of each matrix is an alltoall. A row's pieces are then contiguous at both ends, so
 * only the alltoall copies them, and the row is still in the cache when it is transformed. With one
 * rank, nothing is copied. */
#include <string.h>

#include "base/bytes.h"
#include "private/bfv/scheme/repartition.h"

/* Each of the first `holders` ranks holds a whole row, `step` rows after the last one's. */
static void describe(const em_repartition *repartition, em_bfv_pieces by_columns,
                     em_bfv_pieces by_rows, size_t holders, size_t step)
{
    em_bfv_place own = repartition->team.place;
    size_t width = repartition->columns.count;
    for (int rank = 0; rank < own.ranks; rank++) {
        em_bfv_columns theirs = em_columns_of(repartition, rank);
        bool holds = (size_t)rank < holders;
        by_rows.counts[rank] = (size_t)own.rank < holders ? theirs.count : 0;
        by_rows.offsets[rank] = theirs.first;
        by_columns.counts[rank] = holds ? width : 0;
        by_columns.offsets[rank] = holds ? rank * step * width : 0;
    }
}

static void open_band(em_repartition *repartition, const em_source *matrices, size_t count,
                      em_band band)
{
    (void)repartition, (void)matrices, (void)count, (void)band;
}

static const uint64_t *take(em_repartition *repartition, uint64_t *buffer, em_source matrix,
                            em_band band, size_t row)
{
    size_t first = row - repartition->team.place.rank, width = repartition->columns.count;
    const uint64_t *from = em_piece_of(repartition, matrix, first);
    if (em_ranks(repartition) == 1)
        return from;
    /* A round must lie in one place. */
    if (first < matrix.top_rows &&
        matrix.top_rows < em_min_size(first + em_ranks(repartition), band.end))
        from = memcpy(matrix.words + first * width, from,
                      (matrix.top_rows - first) * width * sizeof *from);
    describe(repartition, repartition->sent, repartition->received, band.end - first, 1);
    em_exchange(repartition, from, buffer);
    return buffer;
}

static void give(em_repartition *repartition, const uint64_t *made, uint64_t *result, em_band band,
                 size_t row)
{
    size_t first = row - repartition->team.place.rank;
    if (em_ranks(repartition) == 1)
        return;
    describe(repartition, repartition->received, repartition->sent, band.end - first, 1);
    em_exchange(repartition, made, result + first * repartition->columns.count);
}

static void close_band(em_repartition *repartition, uint64_t *const *results, size_t count,
                       em_band band)
{
    (void)repartition, (void)results, (void)count, (void)band;
}

static const uint64_t *share(em_repartition *repartition, uint64_t *buffer, const uint64_t *matrix,
                             em_band all, size_t takers)
{
    if (em_ranks(repartition) == 1)
        return matrix;
    describe(repartition, repartition->sent, repartition->received, takers, 0);
    for (size_t row = 0; row < all.end; row++)
        em_exchange(repartition, matrix + row * repartition->columns.count,
                    buffer + row * repartition->degree);
    return buffer;
}

const em_route em_route_direct = {open_band, take, give, close_band, share};
