/* The secret that all ranks of a job share. It is used only through em_derive_key, with a label for
 * each use. */
#ifndef EM_KEYS_JOB_SECRET_H
#define EM_KEYS_JOB_SECRET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "crypto/secret.h"

typedef struct {
    uint8_t *key;     /* EM_KEY_BYTES, from em_secret_alloc */
    char source[256]; /* for the report: such as "mpiexec", "MUNGE" or "key file PATH" */
    char job_id[256];
} em_job_secret;

/* Both leave `job_id` as it is, and on failure nothing to free. `key_file_setting` is NULL or ""
 * for the default file. */
EM_MUST_CHECK int em_job_secret_draw(em_job_secret *secret, const char *source, em_error *error);
EM_MUST_CHECK int em_job_secret_from_file(em_job_secret *secret, const char *key_file_setting,
                                          em_error *error);

/* Wipes the key. Calling it twice is harmless. */
void em_job_secret_free(em_job_secret *secret);

#endif
