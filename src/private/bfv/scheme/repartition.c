#include "private/bfv/scheme/repartition.h"

#include <stdlib.h>

bool em_repartition_init(em_repartition *repartition, const em_bfv_team *team, size_t degree)
{
    em_bfv_team alone = {.place = {0, 1}};
    team = team ? team : &alone;
    size_t ranks = team->place.ranks;
    int *numbers = calloc(4 * ranks, sizeof *numbers);
    if (!numbers)
        return false;
    *repartition = (em_repartition){.team = *team,
                                    .degree = degree,
                                    .columns = em_bfv_columns_of(degree, team->place),
                                    .by_rows = {numbers, numbers + ranks},
                                    .by_columns = {numbers + 2 * ranks, numbers + 3 * ranks}};
    return true;
}

void em_repartition_release(em_repartition *repartition)
{
    free(repartition->by_rows.counts);
}

static bool is_alone(const em_repartition *repartition)
{
    return repartition->team.place.ranks == 1;
}

/* Each of the first `holders` ranks holds a whole row, `step` rows after the last one's. */
static void describe(em_repartition *repartition, size_t holders, size_t step)
{
    em_bfv_place own = repartition->team.place;
    size_t width = repartition->columns.count;
    for (int rank = 0; rank < own.ranks; rank++) {
        em_bfv_columns theirs =
            em_bfv_columns_of(repartition->degree, (em_bfv_place){rank, own.ranks});
        bool holds = (size_t)rank < holders;
        repartition->by_rows.counts[rank] = (size_t)own.rank < holders ? theirs.count : 0;
        repartition->by_rows.offsets[rank] = theirs.first;
        repartition->by_columns.counts[rank] = holds ? width : 0;
        repartition->by_columns.offsets[rank] = holds ? rank * step * width : 0;
    }
}

static void exchange(em_repartition *repartition, const uint64_t *from, em_bfv_pieces sent,
                     uint64_t *to, em_bfv_pieces received)
{
    if (!repartition->failure)
        repartition->failure =
            repartition->team.alltoall(repartition->team.link, from, sent, to, received);
}

static const uint64_t *gather(em_repartition *repartition, uint64_t *buffer, const uint64_t *matrix,
                              size_t row, size_t holders, size_t step)
{
    const uint64_t *from = matrix + row * repartition->columns.count;
    if (is_alone(repartition))
        return from;
    describe(repartition, holders, step);
    exchange(repartition, from, repartition->by_columns, buffer, repartition->by_rows);
    return buffer;
}

const uint64_t *em_columns_to_rows(em_repartition *repartition, uint64_t *buffer,
                                   const uint64_t *matrix, em_round round)
{
    return gather(repartition, buffer, matrix, round.first, round.rows - round.first, 1);
}

const uint64_t *em_columns_to_all(em_repartition *repartition, uint64_t *buffer,
                                  const uint64_t *matrix, size_t row, size_t takers)
{
    return gather(repartition, buffer, matrix, row, takers, 0);
}

uint64_t *em_place_of_row(const em_repartition *repartition, uint64_t *matrix, uint64_t *buffer,
                          em_round round)
{
    return is_alone(repartition) ? matrix + round.first * repartition->degree : buffer;
}

void em_rows_to_columns(em_repartition *repartition, uint64_t *matrix, const uint64_t *buffer,
                        em_round round)
{
    if (is_alone(repartition))
        return;
    describe(repartition, round.rows - round.first, 1);
    exchange(repartition, buffer, repartition->by_rows,
             matrix + round.first * repartition->columns.count, repartition->by_columns);
}
