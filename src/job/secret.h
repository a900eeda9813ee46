/* This rank's copy of the job secret, from the start of MPI to its end. */
#ifndef EM_JOB_SECRET_H
#define EM_JOB_SECRET_H

#include "keys/job_secret.h"

/* Collective over the job, once PMI has started. The result, whose job id is never empty in a job
 * of several ranks, is valid until em_job_secret_stop. Returns NULL on failure. */
const em_job_secret *em_job_secret_start(em_error *error);
void em_job_secret_stop(void);

/* Replaces a salt that ranks have shared with a key that also depends on the job secret, so that
 * copies of the salt left in buffers, and so in core dumps, open nothing. */
void em_derive_from_job_secret(uint8_t salt_then_key[EM_KEY_BYTES]);

#endif
