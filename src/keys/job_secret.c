#include "keys/job_secret.h"

#include <stdio.h>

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

void em_job_secret_free(em_job_secret *secret)
{
    em_secret_free(secret->key, EM_KEY_BYTES);
    secret->key = NULL;
}
