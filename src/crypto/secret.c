#include "crypto/secret.h"

#include <openssl/mem.h>
#include <openssl/rand.h>
#include <sys/mman.h>

void em_random(void *out, size_t size)
{
    RAND_bytes(out, size);
}

void em_wipe(void *secret, size_t size)
{
    OPENSSL_cleanse(secret, size);
}

bool em_secret_equal(const void *a, const void *b, size_t size)
{
    return CRYPTO_memcmp(a, b, size) == 0;
}

void *em_secret_alloc(size_t size)
{
    void *secret = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (secret == MAP_FAILED)
        return NULL;
    if (madvise(secret, size, MADV_DONTDUMP) != 0) {
        munmap(secret, size);
        return NULL;
    }
    return secret;
}

void em_secret_free(void *secret, size_t size)
{
    if (!secret)
        return;
    em_wipe(secret, size);
    munmap(secret, size);
}
