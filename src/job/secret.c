#include "job/secret.h"

#include "job/mpich.h"

#include "crypto/kdf.h"
#include "job/abort.h"
#include "job/slurm_step.h"
#include "keys/handover.h"

static em_job_secret secret;

static int load_handed_over(em_error *error)
{
    return em_job_secret_draw(&secret, "", error) ? -1 : em_handover_receive(&secret, error);
}

static int load_default_file(const char *why_needed, em_error *error)
{
    em_error cause;
    if (em_job_secret_from_file(&secret, NULL, &cause) == 0)
        return 0;
    return em_fail(error, "no key for this job: %s. A key file is needed because %s", cause.text,
                   why_needed);
}

static int load(em_error *error)
{
    const char *file = MPIR_CVAR_ENCRYPT_KEY_FILE;
    bool file_is_named = file && *file;
    if (MPIR_Process.size == 1)
        return em_job_secret_draw(&secret, "singleton", error);
    if (em_handover_job_id(secret.job_id, sizeof secret.job_id))
        return file_is_named ? em_job_secret_from_file(&secret, file, error)
                             : load_handed_over(error);

    /* PMI's name comes from whatever started the ranks, where Slurm's variables may be inherited.
     */
    snprintf(secret.job_id, sizeof secret.job_id, "%s", MPIR_pmi_job_id() ?: "");
    em_error why = {"neither Encrypted MPICH's mpiexec nor srun started the job"};
    if (em_slurm_step_is_named(secret.job_id)) {
        if (em_slurm_step_share(&secret, !file_is_named, &why, error))
            return -1;
        if (secret.key)
            return 0;
    }
    return file_is_named ? em_job_secret_from_file(&secret, file, error)
                         : load_default_file(why.text, error);
}

const em_job_secret *em_job_secret_start(em_error *error)
{
    if (secret.key || load(error) == 0)
        return &secret;
    em_job_secret_free(&secret);
    return NULL;
}

const char *em_job_secret_id(void)
{
    return secret.job_id;
}

void em_job_secret_derive(uint8_t key[EM_KEY_BYTES], const char *label, const void *context,
                          size_t context_size)
{
    em_derive_key(key, secret.key, label, context, context_size);
}

/* Our mpiexec hands one secret to all the jobs that it starts. */
static em_job_secret family;

static void load_family_key(void)
{
    em_error error;
    if (em_job_secret_draw(&family, "", &error))
        em_out_of_memory();
    if (em_handover_receive(&family, &error) == 0)
        return;
    uint8_t job[EM_HASH_BYTES];
    em_hash(job, secret.job_id, strlen(secret.job_id), NULL, 0);
    em_job_secret_derive(family.key, "family", job, sizeof job);
}

const uint8_t *em_family_key(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_family_key);
    return family.key;
}

void em_derive_from_job_secret(uint8_t salt_then_key[EM_KEY_BYTES])
{
    em_job_secret_derive(salt_then_key, "group", salt_then_key, EM_KEY_BYTES);
}
