#include "private/bfv/calls/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "crypto/secret.h"
#include "private/bfv/files/access.h"
#include "private/bfv/split/team.h"
#include "private/errors.h"

em_session *em_session_create(MPI_Comm comm)
{
    em_session *session = calloc(1, sizeof *session);
    int everywhere = session != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_LAND, comm);
    if (!session || !everywhere || MPI_Comm_dup(comm, &session->comm) != MPI_SUCCESS) {
        free(session);
        return NULL;
    }
    /* Ranks could not agree on a failure of MPI itself. */
    MPI_Comm_set_errhandler(session->comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm, &session->place.rank);
    MPI_Comm_size(comm, &session->place.ranks);
    session->caller = comm;
    session->parameters = &session->settings.format.parameters;
    return em_session_hold(session);
}

bool em_session_start(em_session *session)
{
    if (!em_session_agree(session))
        return false;
    MPI_Bcast(&session->settings, sizeof session->settings, MPI_BYTE, 0, session->comm);

    em_error error;
    em_bfv_team team = em_bfv_team_of(&session->comm);
    session->spans_hosts = team.spans_hosts;
    if (!(session->whole = em_bfv_create(session->parameters, NULL, &error)) ||
        !(session->team = em_bfv_create(session->parameters, &team, &error)))
        em_session_fail(session, MPI_ERR_OTHER, "%s", error.text);

    size_t words = em_bfv_ciphertext_words(session->parameters);
    session->plaintext = em_secret_alloc(session->parameters->degree * sizeof(uint64_t));
    session->in_hand = em_bfv_allocate(words);
    session->passing = em_bfv_allocate(words);
    session->requests = calloc(2 * (size_t)session->place.ranks, sizeof(MPI_Request));
    em_session_allocated(session, session->plaintext);
    em_session_allocated(session, session->in_hand);
    em_session_allocated(session, session->passing);
    em_session_allocated(session, session->requests);
    return em_session_agree(session);
}

void em_session_end(em_session *session)
{
    em_bfv_destroy(session->whole);
    em_bfv_destroy(session->team);
    em_secret_free(session->secret_key,
                   em_bfv_secret_key_words(session->parameters) * sizeof(uint64_t));
    em_secret_free(session->plaintext, session->parameters->degree * sizeof(uint64_t));
    free(session->public_key);
    free(session->relin_key);
    free(session->relin_part);
    free(session->in_hand);
    free(session->passing);
    free(session->requests);
    for (int split = 0; split < 2; split++) {
        for (void **spare = session->spare[split], **next; spare; spare = next) {
            next = *spare;
            free(spare);
        }
    }
    MPI_Comm_free(&session->comm);
    em_session_release(session);
}

em_session *em_session_hold(em_session *session)
{
    session->holders++;
    return session;
}

void em_session_release(em_session *session)
{
    if (--session->holders == 0)
        free(session);
}

void em_session_fail(em_session *session, int error_class, const char *format, ...)
{
    if (!em_session_is_sound(session))
        return;
    session->fault.error_class = error_class;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(session->fault.error.text, sizeof session->fault.error.text, format, arguments);
    va_end(arguments);
}

bool em_session_needs(em_session *session, const void *pointer, const char *name)
{
    if (!pointer)
        em_session_fail(session, MPI_ERR_ARG, "'%s' is NULL on rank %d", name, session->place.rank);
    return pointer && em_session_is_sound(session);
}

bool em_session_allocated(em_session *session, const void *pointer)
{
    if (!pointer)
        em_session_fail(session, MPI_ERR_NO_MEM,
                        "rank %d is out of memory. Use more ranks, or shorter vectors",
                        session->place.rank);
    return pointer && em_session_is_sound(session);
}

bool em_session_has_read(em_session *session, const em_seal_reader *reader, const char *path)
{
    if (em_seal_fault(reader))
        em_session_fail(session, MPI_ERR_IO, "'%s' %s", em_path_tail(path), em_seal_fault(reader));
    return em_session_is_sound(session);
}

bool em_session_agree(em_session *session)
{
    int lowest = em_session_is_sound(session) ? session->place.ranks : session->place.rank;
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, session->comm);
    if (lowest == session->place.ranks)
        return true;
    MPI_Bcast(&session->fault, sizeof session->fault, MPI_BYTE, lowest, session->comm);
    return false;
}

bool em_session_all(em_session *session, bool holds)
{
    MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_C_BOOL, MPI_LAND, session->comm);
    return holds;
}

double em_session_largest(em_session *session, double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, session->comm);
    return value;
}

int64_t em_session_share(em_session *session, int64_t value)
{
    MPI_Bcast(&value, 1, MPI_INT64_T, 0, session->comm);
    return value;
}

int em_session_finish(em_session *session, const char *call)
{
    int error_class = session->fault.error_class;
    session->fault.error_class = MPI_SUCCESS;
    if (error_class == MPI_SUCCESS)
        return MPI_SUCCESS;
    return em_raise(session->caller, call, error_class, &session->fault.error);
}

int em_session_refuse_handle(const char *call)
{
    return em_raise(MPI_COMM_SELF, call, MPI_ERR_ARG,
                    &(em_error){"a handle is NULL, or its context has been finalized"});
}
