/* What the other calls need of keys. */
#ifndef EM_PRIVATE_BFV_CALLS_KEYS_H
#define EM_PRIVATE_BFV_CALLS_KEYS_H

#include "private/bfv/calls/session.h"

/* Local. These note a fault if the session lacks the key. */
bool em_session_needs_secret_key(em_session *session);
const uint64_t *em_session_relin_key(em_session *session, bool split);

/* Local. Notes a fault if not even a fresh ciphertext could be decrypted. */
bool em_session_can_encrypt(em_session *session);

/* Fills the second of two polynomials of `primes` rows from a fresh seed, and returns the seed. */
em_seal_seed em_draw_second_polynomial(const em_bfv_parameters *parameters, size_t primes,
                                       uint64_t *pair);

#endif
