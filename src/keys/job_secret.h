/* Where a rank gets the job secret. The first of these that applies decides; none falls back:
 *
 *   1. a singleton draws its own;
 *   2. the key file that MPIR_CVAR_ENCRYPT_KEY_FILE names;
 *   3. what our mpiexec handed over (keys/handover.h);
 *   4. the user's default key file. */
#ifndef EM_KEYS_JOB_SECRET_H
#define EM_KEYS_JOB_SECRET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "crypto/secret.h"

typedef struct {
    uint8_t *key;     /* EM_KEY_BYTES, from em_secret_alloc */
    char source[256]; /* for the report: "mpiexec", "key file PATH" or "singleton" */
    char job_id[128]; /* from the launcher's own environment, never from PMI; may be "" */
} em_job_secret;

/* May be called any number of times. `key_file_setting` is NULL or "" if unset. On failure there is
 * nothing to free. */
EM_MUST_CHECK int em_job_secret_load(em_job_secret *secret, const char *key_file_setting,
                                     bool singleton, em_error *error);

/* The sources one by one, for a launcher. They leave `job_id` as it is. */
EM_MUST_CHECK int em_job_secret_draw(em_job_secret *secret, const char *source, em_error *error);
EM_MUST_CHECK int em_job_secret_from_file(em_job_secret *secret, const char *key_file_setting,
                                          em_error *error);

/* Wipes the key. Calling it twice is harmless. */
void em_job_secret_free(em_job_secret *secret);

#endif
