/* The cipher of a job's records and of its data that is sealed once. */
#ifndef EM_JOB_CIPHER_H
#define EM_JOB_CIPHER_H

#include "base/error.h"
#include "crypto/aead_types.h"

/* Reads MPIR_CVAR_ENCRYPT_CIPHER. Fails if this process cannot use that cipher. */
EM_MUST_CHECK int em_job_cipher_choose(em_error *error);

em_aead_type em_job_cipher(void);

#endif
