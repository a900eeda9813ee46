/* What is behind an EMPICH_Bfv_vector.
 *
 * Ciphertext i is at home on rank i % ranks. A whole vector keeps it there, and a split one keeps
 * some of its columns on every rank. Whatever needs whole ciphertexts goes in rounds: round r
 * covers the ciphertexts from r * ranks, one at each home. */
#ifndef EM_PRIVATE_BFV_CALLS_VECTOR_H
#define EM_PRIVATE_BFV_CALLS_VECTOR_H

#include "private/bfv/calls/session.h"

#define EM_MOST_CIPHERTEXTS (1 << 24)

typedef struct EMPICH_Bfv_ciphertexts {
    em_session *session;
    size_t length;
    bool split;
    em_seal_seed *seeds; /* NULL, or for each round what this rank's second polynomial came from */
    double gain;         /* what sums and plain factors may have multiplied the noise by */
    size_t held;
    uint64_t *pieces[]; /* ciphertexts, or parts of them */
} em_vector;

/* Local. These note a fault and return NULL if they cannot, or if there is a fault already. The
 * first chooses the layout. */
em_vector *em_vector_create(em_session *session, size_t length);
em_vector *em_vector_create_as(em_session *session, size_t length, bool split);

/* NULL is allowed. */
void em_vector_free(em_vector *vector);

static inline bool em_vector_is_usable(const em_vector *vector)
{
    return vector && em_session_is_open(vector->session);
}

/* Ends a call that makes `vector`, after an agreement. The result is NULL if the call failed. */
int em_vector_finish(em_session *session, const char *call, em_vector *vector,
                     EMPICH_Bfv_vector *result);

size_t em_vector_rounds(const em_vector *vector);

/* How many ranks, from 0, have a ciphertext in `round`. */
int em_vector_homes(const em_vector *vector, size_t round);

/* Where this rank's ciphertext of `round` is when whole, or NULL if it has none. A split vector's
 * rounds share one room. */
uint64_t *em_vector_room(const em_vector *vector, size_t round);

/* Collective. These move a round from the rooms into the vector, and back. */
void em_vector_store(em_vector *vector, size_t round);
void em_vector_fetch(const em_vector *vector, size_t round);

/* Collective. Copies to an equally long vector of the other layout. */
void em_vector_rearrange(em_vector *to, const em_vector *from);

#endif
