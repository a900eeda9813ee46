/* What the sealed netmod offers to the layers above it. */
#ifndef EM_SEALED_H
#define EM_SEALED_H

#include "crypto/secret.h"
#include "job/abort.h"
#include "job/agreement.h"
#include "job/mpich.h"
#include "job/report.h"
#include "job/wait.h"

/* A one-byte datatype for payloads that the caller has already encrypted or masked. Between nodes
 * they are authenticated, but travel as they are. Valid from MPID_Init to MPID_Finalize. */
MPI_Datatype em_concealed_type(void);

#endif
