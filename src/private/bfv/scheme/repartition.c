#include "private/bfv/scheme/repartition.h"

#include <stdlib.h>

#include "private/bfv/scheme/words.h"

/* How much of one matrix a rank gets in a band. More saves messages, and less stays in the cache.
 */
#define BAND_WORDS 49152

static size_t divide_up(size_t x, size_t by)
{
    return (x + by - 1) / by;
}

static bool make_boxes(em_repartition *repartition, size_t pieces)
{
    size_t ranks = em_ranks(repartition), steps = repartition->degree / EM_COLUMN_STEP;
    repartition->slot_words = pieces * divide_up(steps, ranks) * EM_COLUMN_STEP;
    if (!(repartition->outbox = em_bfv_allocate(2 * ranks * repartition->slot_words)))
        return false;
    repartition->inbox = repartition->outbox + ranks * repartition->slot_words;
    return true;
}

bool em_repartition_init(em_repartition *repartition, const em_bfv_team *team,
                         const em_route *route, size_t degree, size_t matrices, size_t rows)
{
    em_bfv_team alone = {.place = {0, 1}};
    team = team ? team : &alone;
    size_t ranks = team->place.ranks, rounds = divide_up(BAND_WORDS, degree);
    int *numbers = calloc(4 * ranks, sizeof *numbers);
    if (!numbers)
        return false;
    *repartition = (em_repartition){.route = route,
                                    .team = *team,
                                    .degree = degree,
                                    .columns = em_bfv_columns_of(degree, team->place),
                                    .band_rows = rounds * ranks,
                                    .sent = {numbers, numbers + ranks},
                                    .received = {numbers + 2 * ranks, numbers + 3 * ranks}};
    return !team->spans_hosts ||
           make_boxes(repartition, matrices * rounds > rows ? matrices * rounds : rows);
}

void em_repartition_release(em_repartition *repartition)
{
    free(repartition->sent.counts);
    free(repartition->outbox);
}

uint64_t *em_place_of_row(const em_repartition *repartition, uint64_t *buffer, uint64_t *result,
                          size_t row)
{
    return em_ranks(repartition) == 1 ? result + row * repartition->degree : buffer;
}

void em_exchange(em_repartition *repartition, const uint64_t *from, uint64_t *to)
{
    if (!repartition->failure)
        repartition->failure = repartition->team.alltoall(
            repartition->team.link, from, repartition->sent, to, repartition->received);
}
