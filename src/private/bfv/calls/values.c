#include "private/bfv/calls/values.h"

#include <inttypes.h>

#include "private/bfv/scheme/batch.h"

int64_t em_greatest_value(const em_session *session)
{
    int64_t modulus = (int64_t)session->parameters->plain_modulus;
    return session->settings.centred ? modulus / 2 : modulus - 1;
}

int64_t em_least_value(const em_session *session)
{
    return em_greatest_value(session) + 1 - (int64_t)session->parameters->plain_modulus;
}

static void check_range(em_session *session, const int64_t *values, size_t count)
{
    int64_t least = em_least_value(session);
    uint64_t modulus = session->parameters->plain_modulus;
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)values[i] - (uint64_t)least >= modulus) {
            em_session_fail(session, MPI_ERR_ARG,
                            "values[%zu] is not from %" PRId64 " to %" PRId64
                            ". Choose a larger plain modulus, or set the info key 'values'",
                            i, least, em_greatest_value(session));
            return;
        }
    }
}

em_values em_values_check(em_session *session, const int64_t *values, MPI_Count count)
{
    count = em_session_share(session, count);
    if (count < 1)
        em_session_fail(session, MPI_ERR_COUNT, "the count is %lld. Give at least one value",
                        (long long)count);
    else if (em_session_is_first(session) && em_session_needs(session, values, "values"))
        check_range(session, values, (size_t)count);
    return (em_values){values, (size_t)count,
                       ((size_t)count - 1) / session->parameters->degree + 1};
}

void em_values_encode(em_session *session, em_values values, size_t index)
{
    size_t degree = session->parameters->degree;
    size_t count = em_min_size(values.count - index * degree, degree);
    const int64_t *from = values.values + index * degree;
    if (em_bfv_has_slots(session->parameters)) {
        em_bfv_encode(session->whole, session->plaintext, from, count);
        return;
    }
    uint64_t modulus = session->parameters->plain_modulus;
    for (size_t i = 0; i < count; i++)
        session->plaintext[i] = (uint64_t)from[i] + (modulus & (uint64_t)(from[i] >> 63));
    memset(session->plaintext + count, 0, (degree - count) * sizeof(uint64_t));
}

void em_values_deal(const em_vector *vector, em_values values, size_t round)
{
    em_session *session = vector->session;
    int degree = (int)session->parameters->degree, homes = em_vector_homes(vector, round);
    if (!em_session_is_first(session)) {
        if (session->place.rank < homes)
            MPI_Recv(session->plaintext, degree, MPI_UINT64_T, 0, 0, session->comm,
                     MPI_STATUS_IGNORE);
        return;
    }
    for (int home = homes - 1; home >= 0; home--) {
        em_values_encode(session, values, round * (size_t)session->place.ranks + (size_t)home);
        if (home > 0)
            MPI_Send(session->plaintext, degree, MPI_UINT64_T, home, 0, session->comm);
    }
}

void em_values_decode(em_session *session, int64_t *values, size_t count)
{
    if (em_bfv_has_slots(session->parameters)) {
        em_bfv_decode(session->whole, values, count, session->plaintext, session->settings.centred);
        return;
    }
    int64_t modulus = (int64_t)session->parameters->plain_modulus;
    int64_t greatest = em_greatest_value(session);
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)session->plaintext[i];
        values[i] = value - (modulus & ((greatest - value) >> 63));
    }
}
