/* Rank 0's values as plaintexts, each put in the session's `plaintext`. */
#ifndef EM_PRIVATE_BFV_CALLS_VALUES_H
#define EM_PRIVATE_BFV_CALLS_VALUES_H

#include "private/bfv/calls/vector.h"

typedef struct {
    const int64_t *values;
    size_t count, plaintexts;
} em_values;

/* The least and the greatest value that the session takes and gives. */
int64_t em_least_value(const em_session *session);
int64_t em_greatest_value(const em_session *session);

/* Collective. Notes a fault unless there are values, and all are in range. */
em_values em_values_check(em_session *session, const int64_t *values, MPI_Count count);

/* On rank 0. */
void em_values_encode(em_session *session, em_values values, size_t index);

/* Collective. Each home of a round of `vector` gets the plaintext that goes with its ciphertext. */
void em_values_deal(const em_vector *vector, em_values values, size_t round);

/* On rank 0: the first `count` values of the plaintext. */
void em_values_decode(em_session *session, int64_t *values, size_t count);

#endif
