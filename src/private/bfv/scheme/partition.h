/* How a team of ranks shares each polynomial, a matrix with a row for each prime and a column for
 * each coefficient (Al Badawi et al., IEEE TPDS 2021).
 *
 * A rank's part of a ciphertext is a range of columns: [2][k][columns]. Its part of a relin key is
 * some of the rows: [k][2][its rows][n]. A part may be empty. For one rank, a part is the whole.
 * Nothing here communicates, so any rank can cut or join any rank's parts. */
#ifndef EM_PRIVATE_BFV_SCHEME_PARTITION_H
#define EM_PRIVATE_BFV_SCHEME_PARTITION_H

#include "private/bfv/scheme/parameters.h"

typedef struct {
    int rank, ranks;
} em_bfv_place;

/* Counts and offsets in words, one of each for every rank. */
typedef struct {
    int *counts, *offsets;
} em_bfv_pieces;

typedef struct {
    em_bfv_place place;
    /* As MPI_Alltoallv. Returns 0, or a code that the operation under way then returns. */
    int (*alltoall)(void *link, const uint64_t *from, em_bfv_pieces sent, uint64_t *to,
                    em_bfv_pieces received);
    void *link;
    bool spans_hosts; /* alike on all ranks. It changes only the speed */
} em_bfv_team;

typedef struct {
    size_t first, count;
} em_bfv_columns;

em_bfv_columns em_bfv_columns_of(size_t degree, em_bfv_place place);

/* Row r belongs to rank r % ranks. This is how many of `rows` belong to `place`. */
size_t em_bfv_rows_of(size_t rows, em_bfv_place place);

size_t em_bfv_ciphertext_part_words(const em_bfv_parameters *parameters, em_bfv_place place);

void em_bfv_cut_ciphertext(const em_bfv_parameters *parameters, em_bfv_place place, uint64_t *part,
                           const uint64_t *whole);

/* Writes only the columns of `place`. */
void em_bfv_join_ciphertext(const em_bfv_parameters *parameters, em_bfv_place place,
                            uint64_t *whole, const uint64_t *part);

/* A relin key is cut one of its k public keys at a time, so that nobody need hold all of it. A
 * rank's k parts, back to back, are its part of the relin key. */
size_t em_bfv_key_part_words(const em_bfv_parameters *parameters, em_bfv_place place);

void em_bfv_cut_key(const em_bfv_parameters *parameters, em_bfv_place place, uint64_t *part,
                    const uint64_t *public_key);

#endif
