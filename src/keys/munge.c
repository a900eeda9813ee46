#include "keys/munge.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "keys/slurm_config.h"

/* From the interface of libmunge.so.2, which is loaded at run time: most users have no Slurm. */
enum { OPTION_CIPHER = 0, OPTION_SOCKET = 8, OPTION_READER = 9 };
enum { CIPHER_AES256 = 5 };
enum { DECODED = 0, UNREACHABLE = 6, EXPIRED = 15, FROM_THE_FUTURE = 16, REPLAYED = 17 };

typedef struct {
    void *(*ctx_create)(void);
    void (*ctx_destroy)(void *context);
    int (*ctx_set)(void *context, int option, ...);
    const char *(*ctx_strerror)(void *context);
    int (*encode)(char **credential, void *context, const void *payload, int size);
    int (*decode)(const char *credential, void *context, void **payload, int *size, uid_t *maker,
                  gid_t *group);
    void *context;
} munge_client;

typedef struct {
    uint8_t subject[EM_HASH_BYTES];
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
} statement;

#define FIND(name) (*(void **)&munge->name = dlsym(library, "munge_" #name))

/* Returns NULL, or what is missing. */
static const char *open_client(munge_client *munge)
{
    em_slurm_config config;
    em_slurm_config_read(&config);
    if (!config.uses_munge)
        return "Slurm's AuthType is not auth/munge";
    void *library = dlopen("libmunge.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!library || !FIND(ctx_create) || !FIND(ctx_destroy) || !FIND(ctx_set) ||
        !FIND(ctx_strerror) || !FIND(encode) || !FIND(decode))
        return "libmunge.so.2 cannot be loaded";
    if (!(munge->context = munge->ctx_create()))
        return "out of memory";
    /* If this fails for lack of memory, so does the call that follows. */
    if (config.munge_socket[0])
        (void)munge->ctx_set(munge->context, OPTION_SOCKET, config.munge_socket);
    return NULL;
}

/* This user as the daemon sees it, which in a user namespace is not what geteuid says. */
static bool find_own_uid(const munge_client *munge, uid_t *uid)
{
    static uid_t known = (uid_t)-1;
    char *probe = NULL;
    uid_t maker;
    if (known == (uid_t)-1 && munge->encode(&probe, munge->context, NULL, 0) == 0 &&
        munge->decode(probe, munge->context, NULL, NULL, &maker, NULL) == DECODED)
        known = maker;
    free(probe);
    *uid = known;
    return known != (uid_t)-1;
}

static void name_subject(uint8_t subject[EM_HASH_BYTES], const char *job, uint32_t id)
{
    uint8_t prefix[] = "empich public key\0....";
    em_store_le(prefix + sizeof prefix - 5, id, 4);
    em_hash(subject, prefix, sizeof prefix - 1, job, strlen(job));
}

int em_munge_vouch(char credential[EM_CREDENTIAL_MAX_BYTES], const char *job, uint32_t id,
                   const uint8_t public_key[EM_PUBLIC_KEY_BYTES], em_error *error)
{
    munge_client munge = {0};
    const char *missing = open_client(&munge);
    if (missing)
        return em_fail(error, "%s", missing);
    statement payload;
    name_subject(payload.subject, job, id);
    memcpy(payload.public_key, public_key, EM_PUBLIC_KEY_BYTES);
    char *text = NULL;
    uid_t user;
    int result = 0;
    if (!find_own_uid(&munge, &user) ||
        munge.ctx_set(munge.context, OPTION_CIPHER, CIPHER_AES256) ||
        munge.ctx_set(munge.context, OPTION_READER, user) ||
        munge.encode(&text, munge.context, &payload, sizeof payload))
        result = em_fail(error, "MUNGE: %s", munge.ctx_strerror(munge.context));
    else if (snprintf(credential, EM_CREDENTIAL_MAX_BYTES, "%s", text) >= EM_CREDENTIAL_MAX_BYTES)
        result =
            em_fail(error, "MUNGE made a credential of over %d bytes", EM_CREDENTIAL_MAX_BYTES);
    em_wipe(&payload, sizeof payload);
    em_wipe_stack();
    free(text);
    munge.ctx_destroy(munge.context);
    return result;
}

int em_munge_verify(uint8_t public_key[EM_PUBLIC_KEY_BYTES], const char *job, uint32_t id,
                    const char *credential, em_error *error)
{
    munge_client munge = {0};
    const char *missing = open_client(&munge);
    if (missing)
        return em_fail(error, "%s", missing);
    uint8_t subject[EM_HASH_BYTES];
    name_subject(subject, job, id);
    statement *payload = NULL;
    int size = 0, result = 0;
    uid_t user, maker = (uid_t)-1;
    int status = find_own_uid(&munge, &user) ? munge.decode(credential, munge.context,
                                                            (void **)&payload, &size, &maker, NULL)
                                             : UNREACHABLE;
    if (status == UNREACHABLE)
        result = em_fail(error, "MUNGE: %s", munge.ctx_strerror(munge.context));
    else if (status != DECODED && status != EXPIRED && status != FROM_THE_FUTURE &&
             status != REPLAYED)
        result = em_fail(error, "authentication failed: MUNGE refused the credential: %s",
                         munge.ctx_strerror(munge.context));
    else if (maker != user)
        result = em_fail(error, "authentication failed: the credential is another user's (uid %u)",
                         (unsigned)maker);
    else if (size != sizeof *payload || memcmp(payload->subject, subject, sizeof subject) != 0)
        result = em_fail(error, "authentication failed: the credential is for another job or rank");
    else
        memcpy(public_key, payload->public_key, EM_PUBLIC_KEY_BYTES);
    if (payload)
        em_wipe(payload, (size_t)size);
    em_wipe_stack();
    free(payload);
    munge.ctx_destroy(munge.context);
    return result;
}
