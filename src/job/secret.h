/* Where a rank gets the job secret. The first of these that applies decides:
 *
 *   1. a singleton draws its own;
 *   2. the key file that MPIR_CVAR_ENCRYPT_KEY_FILE names;
 *   3. what our mpiexec handed over (keys/handover.h);
 *   4. in a Slurm step with MUNGE, rank 0 draws it (job/slurm_step.h);
 *   5. the user's default key file. */
#ifndef EM_JOB_SECRET_H
#define EM_JOB_SECRET_H

#include "keys/job_secret.h"

/* The first call is collective over the job, once PMI has started. The secret then stays for the
 * life of the process, through all its sessions. Returns NULL on failure. */
const em_job_secret *em_job_secret_start(em_error *error);

/* The name of the job that holds it. */
const char *em_job_secret_id(void);

/* Gives the key for one use of the secret. See em_derive_key. */
void em_job_secret_derive(uint8_t key[EM_KEY_BYTES], const char *label, const void *context,
                          size_t context_size);

/* The secret that this job shares with all that it spawns, and they with theirs. It lasts as long
 * as the process. */
const uint8_t *em_family_key(void);

/* Replaces a salt that ranks have shared with a key that also depends on the job secret, so that
 * copies of the salt left in buffers, and so in core dumps, open nothing. */
void em_derive_from_job_secret(uint8_t salt_then_key[EM_KEY_BYTES]);

#endif
