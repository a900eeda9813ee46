/* A band is one alltoall each way, and residues travel without their unused bits. A row is unpacked
 * when it is taken and packed when it is given, so it is in the cache for its transform. It needs
 * two ranks or more. */
#include <string.h>

#include "base/bytes.h"
#include "private/bfv/scheme/repartition.h"

static bool is_own(const em_repartition *repartition, int rank)
{
    return rank == repartition->team.place.rank;
}

/* In the next three, a rank's own pieces are left out: they go straight to their place. */

static void pack(em_repartition *repartition, int to, const em_modulus *modulus,
                 const uint64_t *piece, size_t columns)
{
    if (is_own(repartition, to))
        return;
    uint64_t *slot = repartition->outbox + to * repartition->slot_words;
    em_row_pack(modulus, slot + repartition->sent.counts[to], piece, columns);
    repartition->sent.counts[to] += em_packed_words(modulus->bits, columns);
}

static void expect(em_repartition *repartition, int from, const em_modulus *modulus, size_t columns,
                   size_t pieces)
{
    if (!is_own(repartition, from))
        repartition->received.counts[from] += pieces * em_packed_words(modulus->bits, columns);
}

static void unpack(em_repartition *repartition, int from, const em_modulus *modulus,
                   uint64_t *piece, size_t columns)
{
    if (is_own(repartition, from) || repartition->failure)
        return;
    em_row_unpack(modulus, piece, repartition->inbox + repartition->received.offsets[from],
                  columns);
    repartition->received.offsets[from] += em_packed_words(modulus->bits, columns);
}

static void expect_row(em_repartition *repartition, const em_modulus *modulus, size_t matrices)
{
    for (int rank = 0; rank < em_ranks(repartition); rank++)
        expect(repartition, rank, modulus, em_columns_of(repartition, rank).count, matrices);
}

static void exchange(em_repartition *repartition)
{
    em_bfv_pieces sent = repartition->sent, received = repartition->received;
    for (int rank = 0; rank < em_ranks(repartition); rank++)
        sent.offsets[rank] = received.offsets[rank] = rank * repartition->slot_words;
    em_exchange(repartition, repartition->outbox, repartition->inbox);
    for (int rank = 0; rank < em_ranks(repartition); rank++)
        sent.counts[rank] = received.counts[rank] = 0;
}

static void open_band(em_repartition *repartition, const em_source *matrices, size_t count,
                      em_band band)
{
    for (size_t row = band.first; row < band.end; row++) {
        int holder = row % em_ranks(repartition);
        for (size_t i = 0; i < count; i++)
            pack(repartition, holder, band.moduli[row], em_piece_of(repartition, matrices[i], row),
                 repartition->columns.count);
        if (is_own(repartition, holder))
            expect_row(repartition, band.moduli[row], count);
    }
    exchange(repartition);
}

static const uint64_t *take(em_repartition *repartition, uint64_t *buffer, em_source matrix,
                            em_band band, size_t row)
{
    if (row >= band.end)
        return buffer;
    const uint64_t *own = em_piece_of(repartition, matrix, row);
    memcpy(buffer + repartition->columns.first, own, repartition->columns.count * sizeof *own);
    for (int rank = 0; rank < em_ranks(repartition); rank++) {
        em_bfv_columns theirs = em_columns_of(repartition, rank);
        unpack(repartition, rank, band.moduli[row], buffer + theirs.first, theirs.count);
    }
    return buffer;
}

static void give(em_repartition *repartition, const uint64_t *made, uint64_t *result, em_band band,
                 size_t row)
{
    if (row >= band.end)
        return;
    em_bfv_columns own = repartition->columns;
    memcpy(result + row * own.count, made + own.first, own.count * sizeof *made);
    for (int rank = 0; rank < em_ranks(repartition); rank++) {
        em_bfv_columns theirs = em_columns_of(repartition, rank);
        pack(repartition, rank, band.moduli[row], made + theirs.first, theirs.count);
    }
}

static void close_band(em_repartition *repartition, uint64_t *const *results, size_t count,
                       em_band band)
{
    size_t columns = repartition->columns.count;
    for (size_t row = band.first; row < band.end; row++)
        expect(repartition, row % em_ranks(repartition), band.moduli[row], columns, count);
    exchange(repartition);
    for (size_t row = band.first; row < band.end; row++)
        for (size_t i = 0; i < count; i++)
            unpack(repartition, row % em_ranks(repartition), band.moduli[row],
                   results[i] + row * columns, columns);
}

static const uint64_t *share(em_repartition *repartition, uint64_t *buffer, const uint64_t *matrix,
                             em_band all, size_t takers)
{
    em_source source = {.top = matrix, .top_rows = all.end};
    bool takes = (size_t)repartition->team.place.rank < takers;
    for (size_t row = 0; row < all.end; row++) {
        for (int rank = 0; rank < (int)em_min_size(takers, em_ranks(repartition)); rank++)
            pack(repartition, rank, all.moduli[row], em_piece_of(repartition, source, row),
                 repartition->columns.count);
        if (takes)
            expect_row(repartition, all.moduli[row], 1);
    }
    exchange(repartition);
    for (size_t row = 0; row < all.end && takes; row++)
        take(repartition, buffer + row * repartition->degree, source, all, row);
    return buffer;
}

const em_route em_route_packed = {open_band, take, give, close_band, share};
