/* What is behind an EMPICH_Bfv, and how its ranks fail together.
 *
 * A rank that meets a fault notes it and keeps up its part in the communication. At the next
 * agreement all ranks learn of it, and em_session_finish raises it. */
#ifndef EM_PRIVATE_BFV_CALLS_SESSION_H
#define EM_PRIVATE_BFV_CALLS_SESSION_H

#include <empich.h>

#include "private/bfv/scheme/context.h"
#include "private/bfv/seal/objects.h"
#include "private/bfv/seal/reader.h"

typedef enum { EM_LAYOUT_AUTO, EM_LAYOUT_WHOLE, EM_LAYOUT_SPLIT } em_layout;

/* What rank 0 decides for all. */
typedef struct {
    em_seal_format format;
    em_layout layout;
    bool centred;
} em_session_settings;

typedef struct {
    int error_class; /* MPI_SUCCESS if there is none */
    em_error error;
} em_session_fault;

typedef struct EMPICH_Bfv_context {
    MPI_Comm caller; /* for its error handler */
    MPI_Comm comm;   /* MPI_COMM_NULL once finalized */
    em_bfv_place place;
    bool spans_hosts;
    int holders; /* the user's handle, and each vector, reader and writer */
    em_session_fault fault;
    em_session_settings settings;
    const em_bfv_parameters *parameters;

    em_bfv *whole, *team;
    bool has_secret_key;
    uint64_t *secret_key; /* on rank 0, in secret memory */
    uint64_t *public_key;
    uint64_t *relin_key, *relin_part; /* the split layout keeps only the part */

    uint64_t *plaintext;         /* in secret memory */
    uint64_t *in_hand, *passing; /* a ciphertext's room each */
    MPI_Request *requests;       /* two for each rank */
    void *spare[2];              /* lists of freed ciphertexts, whole and split */
} em_session;

/* Collective. NULL if there is no memory on some rank. */
em_session *em_session_create(MPI_Comm comm);

/* Collective. Takes rank 0's settings, and makes the rest. Returns as em_session_agree. */
bool em_session_start(em_session *session);

/* Collective. It also lets go of the user's handle. */
void em_session_end(em_session *session);

em_session *em_session_hold(em_session *session);
void em_session_release(em_session *session);

static inline bool em_session_is_first(const em_session *session)
{
    return session->place.rank == 0;
}

static inline bool em_session_is_open(const em_session *session)
{
    return session && session->comm != MPI_COMM_NULL;
}

static inline bool em_session_is_sound(const em_session *session)
{
    return session->fault.error_class == MPI_SUCCESS;
}

/* Notes a fault, unless there is one already. */
void em_session_fail(em_session *session, int error_class, const char *format, ...) EM_PRINTF(3);

/* These note a fault if `pointer` is NULL, or if the reader has one, and return whether all is
 * well.
 */
bool em_session_needs(em_session *session, const void *pointer, const char *name);
bool em_session_allocated(em_session *session, const void *pointer);
bool em_session_has_read(em_session *session, const em_seal_reader *reader, const char *path);

/* Collective. Returns true if no rank has a fault. Otherwise all have the lowest such rank's. */
bool em_session_agree(em_session *session);

/* Collective. Whether `holds` on every rank. */
bool em_session_all(em_session *session, bool holds);

/* Collective. The largest `value` of any rank. */
double em_session_largest(em_session *session, double value);

/* Collective. Returns rank 0's `value`. */
int64_t em_session_share(em_session *session, int64_t value);

/* After an agreement: raises and forgets any fault, and returns the call's code. */
int em_session_finish(em_session *session, const char *call);

/* For a call whose handle is NULL, or whose context has been finalized. */
int em_session_refuse_handle(const char *call);

#endif
