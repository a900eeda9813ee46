/* Encryption and decryption. What needs the secret key happens on rank 0. */
#include <limits.h>
#include <stdlib.h>

#include "crypto/secret.h"
#include "private/bfv/calls/keys.h"
#include "private/bfv/calls/values.h"
#include "private/bfv/scheme/owner.h"

static void wipe_plaintext(em_session *session)
{
    em_wipe(session->plaintext, session->parameters->degree * sizeof(uint64_t));
}

static int ciphertext_words(const em_session *session)
{
    return (int)em_bfv_ciphertext_words(session->parameters);
}

static void encrypt_at_homes(em_vector *vector, em_values values, size_t round)
{
    em_session *session = vector->session;
    uint64_t *room = em_vector_room(vector, round);
    em_values_deal(vector, values, round);
    if (room)
        em_bfv_encrypt(session->whole, room, session->plaintext, session->public_key);
}

/* Expanding the seed takes most of the time, and needs no secret, so each home does its own. */
static void encrypt_on_first(em_vector *vector, em_values values, size_t round)
{
    em_session *session = vector->session;
    uint64_t *room = em_vector_room(vector, round);
    int half = ciphertext_words(session) / 2;
    if (!room)
        return;
    vector->seeds[round] = em_draw_second_polynomial(session->parameters,
                                                     em_bfv_data_primes(session->parameters), room);
    if (!em_session_is_first(session)) {
        MPI_Sendrecv(room + half, half, MPI_UINT64_T, 0, 0, room, half, MPI_UINT64_T, 0, 0,
                     session->comm, MPI_STATUS_IGNORE);
        return;
    }
    for (int home = em_vector_homes(vector, round) - 1; home >= 0; home--) {
        uint64_t *pair = home > 0 ? session->passing : room;
        if (home > 0)
            MPI_Recv(pair + half, half, MPI_UINT64_T, home, 0, session->comm, MPI_STATUS_IGNORE);
        em_values_encode(session, values, round * (size_t)session->place.ranks + (size_t)home);
        em_bfv_encrypt_with_secret(session->whole, pair, session->plaintext, session->secret_key);
        if (home > 0)
            MPI_Send(pair, half, MPI_UINT64_T, home, 0, session->comm);
    }
}

int EMPICH_Bfv_encrypt(EMPICH_Bfv bfv, const int64_t values[], MPI_Count count,
                       EMPICH_Bfv_vector *vector)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    em_session_needs(bfv, vector, "vector");
    if (em_session_can_encrypt(bfv) && !bfv->public_key && !bfv->has_secret_key)
        em_session_fail(bfv, MPI_ERR_ARG, "there is no public or secret key. Load one first");
    em_values given = em_values_check(bfv, values, count);
    em_vector *made = em_vector_create(bfv, given.plaintexts);
    if (made && !bfv->public_key) {
        made->seeds = calloc(em_vector_rounds(made), sizeof *made->seeds);
        em_session_allocated(bfv, made->seeds);
    }
    if (em_session_agree(bfv) && made) {
        for (size_t round = 0; round < em_vector_rounds(made); round++) {
            (made->seeds ? encrypt_on_first : encrypt_at_homes)(made, given, round);
            em_vector_store(made, round);
        }
        wipe_plaintext(bfv);
    }
    return em_vector_finish(bfv, __func__, made, vector);
}

/* Collective, for each index in turn from 0. Returns the ciphertext on rank 0, and NULL elsewhere.
 */
static const uint64_t *bring_to_first(const em_vector *vector, size_t index)
{
    em_session *session = vector->session;
    size_t ranks = (size_t)session->place.ranks;
    int home = (int)(index % ranks), words = ciphertext_words(session);
    if (home == 0)
        em_vector_fetch(vector, index / ranks);
    if (home == session->place.rank) {
        const uint64_t *own = em_vector_room(vector, index / ranks);
        if (home == 0)
            return own;
        MPI_Send(own, words, MPI_UINT64_T, 0, 0, session->comm);
    }
    if (!em_session_is_first(session))
        return NULL;
    MPI_Recv(session->passing, words, MPI_UINT64_T, home, 0, session->comm, MPI_STATUS_IGNORE);
    return session->passing;
}

static void decrypt_values(const em_vector *vector, int64_t *values, size_t count)
{
    em_session *session = vector->session;
    size_t degree = session->parameters->degree;
    for (size_t index = 0; index * degree < count; index++) {
        const uint64_t *ciphertext = bring_to_first(vector, index);
        if (!ciphertext)
            continue;
        em_error error;
        if (em_bfv_decrypt(session->whole, session->plaintext, ciphertext, session->secret_key,
                           &error) != 0)
            em_session_fail(session, MPI_ERR_OTHER, "%s", error.text);
        em_values_decode(session, values + index * degree,
                         em_min_size(count - index * degree, degree));
    }
    wipe_plaintext(session);
    if (!em_session_is_sound(session))
        em_wipe(values, count * sizeof *values);
}

int EMPICH_Bfv_decrypt(EMPICH_Bfv_vector vector, int64_t values[], MPI_Count count)
{
    if (!em_vector_is_usable(vector))
        return em_session_refuse_handle(__func__);
    em_session *session = vector->session;
    count = em_session_share(session, count);
    size_t held = vector->length * session->parameters->degree;
    if (count < 0 || (size_t)count > held)
        em_session_fail(session, MPI_ERR_COUNT,
                        "the count is %lld, but the vector holds %zu values", (long long)count,
                        held);
    if (em_session_needs_secret_key(session) && em_session_is_first(session) && count > 0)
        em_session_needs(session, values, "values");
    if (em_session_agree(session)) {
        decrypt_values(vector, values, (size_t)count);
        em_session_agree(session);
    }
    return em_session_finish(session, __func__);
}

int EMPICH_Bfv_noise_budget(EMPICH_Bfv_vector vector, int *bits)
{
    if (!em_vector_is_usable(vector))
        return em_session_refuse_handle(__func__);
    em_session *session = vector->session;
    em_session_needs(session, bits, "bits");
    em_session_needs_secret_key(session);
    if (!em_session_agree(session))
        return em_session_finish(session, __func__);
    int least = INT_MAX;
    for (size_t index = 0; index < vector->length; index++) {
        const uint64_t *ciphertext = bring_to_first(vector, index);
        int budget =
            ciphertext ? em_bfv_noise_budget(session->whole, ciphertext, session->secret_key) : 0;
        least = budget < least ? budget : least;
    }
    *bits = (int)em_session_share(session, least);
    return MPI_SUCCESS;
}
