#include "keys/job_secret.h"

#include <stdio.h>
#include <stdlib.h>

#include "keys/handover.h"
#include "keys/key_file.h"

static int allocate_key(em_job_secret *secret, em_error *error)
{
    secret->key = em_secret_alloc(EM_KEY_BYTES);
    return secret->key ? 0 : em_fail(error, "out of memory");
}

int em_job_secret_draw(em_job_secret *secret, const char *source, em_error *error)
{
    if (allocate_key(secret, error))
        return -1;
    em_random(secret->key, EM_KEY_BYTES);
    (void)snprintf(secret->source, sizeof secret->source, "%s", source);
    return 0;
}

int em_job_secret_from_file(em_job_secret *secret, const char *key_file_setting, em_error *error)
{
    char path[PATH_MAX];
    if (em_key_file_path(path, key_file_setting, error) || allocate_key(secret, error))
        return -1;
    if (em_key_file_read(secret->key, path, error)) {
        em_job_secret_free(secret);
        return -1;
    }
    (void)snprintf(secret->source, sizeof secret->source, "key file %.240s", path);
    return 0;
}

static int load_handed_over(em_job_secret *secret, em_error *error)
{
    if (allocate_key(secret, error))
        return -1;
    int result = em_handover_receive(secret, error);
    if (result)
        em_job_secret_free(secret);
    return result;
}

/* A batch script has a job id but no step id, and ranks that it starts over ssh may have neither.
 * So only a whole step counts. */
static void name_slurm_step(em_job_secret *secret)
{
    const char *job = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    if (job && step)
        (void)snprintf(secret->job_id, sizeof secret->job_id, "slurm %s.%s", job, step);
}

int em_job_secret_load(em_job_secret *secret, const char *key_file_setting, bool singleton,
                       em_error *error)
{
    *secret = (em_job_secret){0};
    if (singleton)
        return em_job_secret_draw(secret, "singleton", error);

    bool file_named = key_file_setting && *key_file_setting;
    if (em_handover_job_id(secret->job_id, sizeof secret->job_id))
        return file_named ? em_job_secret_from_file(secret, key_file_setting, error)
                          : load_handed_over(secret, error);

    name_slurm_step(secret);
    em_error cause;
    if (em_job_secret_from_file(secret, key_file_setting, &cause) == 0)
        return 0;
    return em_fail(error, "no key for this job: %s%s", cause.text,
                   file_named ? "" : ". Only Encrypted MPICH's own mpiexec needs no key file");
}

void em_job_secret_free(em_job_secret *secret)
{
    em_secret_free(secret->key, EM_KEY_BYTES);
    secret->key = NULL;
}
