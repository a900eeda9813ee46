/* What the sealed netmod offers to the layers above it. */
#ifndef EM_SEALED_H
#define EM_SEALED_H

#include <mpidimpl.h>

#include "base/error.h"
#include "crypto/secret.h"

/* A one-byte datatype for payloads that the caller has already encrypted or masked. Between nodes
 * they are authenticated, but travel as they are. Valid from MPID_Init to MPID_Finalize. */
MPI_Datatype em_concealed_type(void);

/* Ends the process if MPICH could not read one of our settings. Needs no part of MPI. */
void em_check_setting_syntax(void);

/* Makes MPI_Init fail, naming `setting`, unless every rank gives the same `value`. Call it before
 * the world communicator is built. Both strings are copied. */
void em_agree_on(const char *setting, const char *value);

/* States a fact for the report and for MPIX_Get_encryption_info. A name that ends in "_why" gives
 * the reason for the fact of that name. */
void em_report_fact(const char *name, const char *text);

/* Adds to a count, which the report sums over all ranks. Not for fast paths: call it at finalize,
 * before MPID_Finalize reaches the netmod. */
void em_report_count(const char *section, const char *name, uint64_t count);

/* At finalize: completes buffered sends, and gives freed requests on `comm` a moment to finish. */
void em_finish_leftovers(MPIR_Comm *comm);

/* Prints the message and ends the whole job, whatever the error handler. */
_Noreturn void em_abort(const char *format, ...) EM_PRINTF(1);

/* True while other processes are waiting for this one's core. Idle progress calls then yield. */
bool em_is_crowded(void);

#endif
