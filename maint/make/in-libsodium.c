/* Takes the place of the pinned libsodium's core.c, which would bring in every other primitive. */
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int _sodium_runtime_get_cpu_features(void);
int _crypto_aead_aegis128l_pick_best_implementation(void);
int _crypto_aead_aegis256_pick_best_implementation(void);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int sodium_init(void)
{
    _sodium_runtime_get_cpu_features();
    _crypto_aead_aegis128l_pick_best_implementation();
    _crypto_aead_aegis256_pick_best_implementation();
    return 0;
}

void sodium_misuse(void)
{
    abort();
}

/* Only the functions that draw keys call this, and our keys never come from them. */
void randombytes_buf(void *out, size_t size)
{
    (void)out, (void)size;
    abort();
}
