#include "job/cipher.h"

#include "crypto/aead.h"
#include "job/mpich.h"

static em_aead_type cipher;

int em_job_cipher_choose(em_error *error)
{
    const char *name = MPIR_CVAR_ENCRYPT_CIPHER;
    cipher = name[0] ? em_aead_find(name) : EM_AES_256_GCM;
    if (cipher == EM_AEAD_TYPES)
        return em_fail(error,
                       "MPIR_CVAR_ENCRYPT_CIPHER is \"%s\". Set it to aes-256-gcm, aegis-256 or "
                       "aegis-128l.",
                       name);
    const char *obstacle = em_aead_obstacle(cipher);
    if (!obstacle)
        return 0;
    return em_fail(error, "MPIR_CVAR_ENCRYPT_CIPHER is %s, but %s, or set it to aes-256-gcm.", name,
                   obstacle);
}

em_aead_type em_job_cipher(void)
{
    return cipher;
}
