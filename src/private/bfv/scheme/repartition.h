/* From columns to rows and back: Algorithms 1 and 2 of the paper that partition.h names.
 *
 * One call moves a *round* of a matrix: one row for each rank, starting at a multiple of the number
 * of ranks. A row's pieces are then contiguous at both ends, so nothing is packed, and the row is
 * still in the cache when it is transformed. With one rank, nothing is copied. */
#ifndef EM_PRIVATE_BFV_SCHEME_REPARTITION_H
#define EM_PRIVATE_BFV_SCHEME_REPARTITION_H

#include "private/bfv/scheme/partition.h"

typedef struct {
    em_bfv_team team;
    size_t degree;
    em_bfv_columns columns;            /* this rank's */
    em_bfv_pieces by_rows, by_columns; /* where each rank's piece is, in each layout */
    int failure;                       /* once it is not 0, nothing more moves */
} em_repartition;

typedef struct {
    size_t first, rows; /* the round's first row, and the number of rows in the matrix */
} em_round;

/* Returns false if there is no memory. `team` may be NULL. */
EM_MUST_CHECK bool em_repartition_init(em_repartition *repartition, const em_bfv_team *team,
                                       size_t degree);
void em_repartition_release(em_repartition *repartition);

/* The row of a round that a rank gets, which may be past the end of the matrix. */
static inline size_t em_own_row(const em_repartition *repartition, em_round round)
{
    return round.first + repartition->team.place.rank;
}

/* In these, `matrix` is this rank's columns and `buffer` has room for a row. */

/* Returns where this rank's row is. */
const uint64_t *em_columns_to_rows(em_repartition *repartition, uint64_t *buffer,
                                   const uint64_t *matrix, em_round round);

/* Gives one row to each of the first `takers` ranks, and returns where it is. */
const uint64_t *em_columns_to_all(em_repartition *repartition, uint64_t *buffer,
                                  const uint64_t *matrix, size_t row, size_t takers);

/* Where this rank must put its row for em_rows_to_columns. */
uint64_t *em_place_of_row(const em_repartition *repartition, uint64_t *matrix, uint64_t *buffer,
                          em_round round);

void em_rows_to_columns(em_repartition *repartition, uint64_t *matrix, const uint64_t *buffer,
                        em_round round);

#endif
