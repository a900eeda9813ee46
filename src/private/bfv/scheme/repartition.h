/* From columns to rows and back: Algorithms 1 and 2 of the paper that partition.h names.
 *
 * Matrices move a *band* of rows at a time. All ranks open the band. Then, in *rounds* of one row
 * for each rank, they take their row of each matrix, and give that of each result. Then they close
 * it. A rank makes these calls even if its row is past the end of the band. A band in which nothing
 * is taken need not be opened.
 *
 * A *route* decides in which of the calls the words travel. */
#ifndef EM_PRIVATE_BFV_SCHEME_REPARTITION_H
#define EM_PRIVATE_BFV_SCHEME_REPARTITION_H

#include "private/bfv/ring/rows.h"
#include "private/bfv/scheme/partition.h"

typedef struct em_route em_route;

typedef struct {
    const em_route *route;
    em_bfv_team team;
    size_t degree;
    em_bfv_columns columns;       /* this rank's */
    size_t band_rows;             /* the most in a band: a multiple of the number of ranks */
    em_bfv_pieces sent, received; /* of the next alltoall */
    int failure;                  /* once it is not 0, nothing more moves */
    uint64_t *outbox, *inbox;     /* for the packed route, each with a slot for each rank */
    size_t slot_words;
} em_repartition;

typedef struct {
    size_t first, end;         /* the first is a multiple of the number of ranks */
    em_modulus *const *moduli; /* of all the matrices' rows */
} em_band;

/* This rank's columns of a matrix, whose first rows lie in `top`. `words` has the others, if any,
 * after room for those, which a route may use. */
typedef struct {
    uint64_t *words;
    const uint64_t *top;
    size_t top_rows;
} em_source;

struct em_route {
    void (*open)(em_repartition *, const em_source *matrices, size_t count, em_band);

    /* Returns where the row is. `buffer` has room for it. */
    const uint64_t *(*take)(em_repartition *, uint64_t *buffer, em_source, em_band, size_t row);

    /* `made` is what em_place_of_row returned. */
    void (*give)(em_repartition *, const uint64_t *made, uint64_t *result, em_band, size_t row);

    void (*close)(em_repartition *, uint64_t *const *results, size_t count, em_band);

    /* Apart from any band, gives the first `takers` ranks all of a matrix, and returns where it
     * is. `buffer` has room for it. */
    const uint64_t *(*share)(em_repartition *, uint64_t *buffer, const uint64_t *matrix,
                             em_band all, size_t takers);
};

/* Returns false if there is no memory. `team` may be NULL. A band may have up to `matrices`
 * matrices, and one that is shared up to `rows` rows. */
EM_MUST_CHECK bool em_repartition_init(em_repartition *repartition, const em_bfv_team *team,
                                       const em_route *route, size_t degree, size_t matrices,
                                       size_t rows);
void em_repartition_release(em_repartition *repartition);

/* Where to make a row of `result`. `buffer` has room for one. */
uint64_t *em_place_of_row(const em_repartition *repartition, uint64_t *buffer, uint64_t *result,
                          size_t row);

/* The rest is for the routes. */

void em_exchange(em_repartition *repartition, const uint64_t *from, uint64_t *to);

static inline int em_ranks(const em_repartition *repartition)
{
    return repartition->team.place.ranks;
}

static inline em_bfv_columns em_columns_of(const em_repartition *repartition, int rank)
{
    return em_bfv_columns_of(repartition->degree, (em_bfv_place){rank, em_ranks(repartition)});
}

static inline const uint64_t *em_piece_of(const em_repartition *repartition, em_source matrix,
                                          size_t row)
{
    return (row < matrix.top_rows ? matrix.top : matrix.words) + row * repartition->columns.count;
}

#endif
