#include "crypto/secret.h"

#include <errno.h>
#include <openssl/mem.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

/* Not BoringSSL's generator, whose state is in the heap: a core dump would reveal later keys. */
void em_random(void *out, size_t size)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)out + filled, size - filled, 0);
        if (count < 0 && errno != EINTR) {
            perror(
                "Encrypted MPICH needs Linux 3.17 or later, and a sandbox that allows getrandom");
            abort();
        }
        filled += count > 0 ? (size_t)count : 0;
    }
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
