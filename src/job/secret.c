#include "job/secret.h"

#include <mpiimpl.h>

#include "crypto/kdf.h"

static em_job_secret secret;

const em_job_secret *em_job_secret_start(em_error *error)
{
    if (em_job_secret_load(&secret, MPIR_CVAR_ENCRYPT_KEY_FILE, MPIR_Process.size == 1, error))
        return NULL;
    /* PMI's name for the job is weaker, since PMI may be forged, but it is better than none. */
    if (!secret.job_id[0] && MPIR_pmi_job_id())
        snprintf(secret.job_id, sizeof secret.job_id, "%s", MPIR_pmi_job_id());
    return &secret;
}

void em_job_secret_stop(void)
{
    em_job_secret_free(&secret);
}

void em_derive_from_job_secret(uint8_t salt_then_key[EM_KEY_BYTES])
{
    em_derive_key(salt_then_key, secret.key, "group", salt_then_key, EM_KEY_BYTES);
    em_wipe_stack();
}
