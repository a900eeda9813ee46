#include "crypto/aegis.h"

#ifdef HAVE_LIBSODIUM
#include <pthread.h>
#include <sodium/core.h>
#include <sodium/crypto_aead_aegis128l.h>
#include <sodium/crypto_aead_aegis256.h>
#include <sodium/runtime.h>
#include <stdlib.h>
#include <string.h>

#include "crypto/secret.h"

_Static_assert(crypto_aead_aegis128l_ABYTES == EM_TAG_MAX_BYTES &&
                   crypto_aead_aegis256_ABYTES == EM_TAG_MAX_BYTES,
               "libsodium's tags have changed");

typedef uint64_t block __attribute__((vector_size(16)));

/* AEGIS-128L's key is the first half of ours. The second half masks its nonce, so that one guess
 * cannot be tried against many keys at once. Whole blocks are stored, as the cipher loads them. */
static void widen_nonce(block wide[2], const em_aead *aead, em_nonce nonce)
{
    uint64_t head, tail = 0;
    block mask = {0};
    memcpy(&head, nonce.bytes, sizeof head);
    memcpy(&tail, nonce.bytes + sizeof head, sizeof nonce.bytes - sizeof head);
    if (aead->type == EM_AEGIS_128L)
        memcpy(&mask, aead->state + crypto_aead_aegis128l_KEYBYTES, sizeof mask);
    wide[0] = (block){head, tail} ^ mask;
    wide[1] = (block){0};
}

/* It lies too near the caller's frame for em_wipe_after_cipher to be sure of reaching it. */
static void wipe_nonce(volatile block *wide)
{
    wide[0] = (block){0};
}

void em_aegis_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                   const void *in, size_t size, void *out, uint8_t *tag)
{
    block wide[2];
    widen_nonce(wide, aead, nonce);
    int status = (aead->type == EM_AEGIS_128L ? crypto_aead_aegis128l_encrypt_detached
                                              : crypto_aead_aegis256_encrypt_detached)(
        out, tag, NULL, in, size, ad, ad_size, NULL, (const uint8_t *)wide, aead->state);
    wipe_nonce(wide);
    /* Going on could send plaintext. */
    if (status != 0)
        abort();
}

bool em_aegis_open(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                   const void *in, size_t size, void *out, const uint8_t *tag)
{
    block wide[2];
    widen_nonce(wide, aead, nonce);
    int status = (aead->type == EM_AEGIS_128L ? crypto_aead_aegis128l_decrypt_detached
                                              : crypto_aead_aegis256_decrypt_detached)(
        out, NULL, in, size, tag, ad, ad_size, (const uint8_t *)wide, aead->state);
    wipe_nonce(wide);
    /* Unverified plaintext would give away the cipher's state, and with it the key. */
    if (status != 0)
        em_wipe(out, size);
    return status == 0;
}

/* A site's shared libsodium may bind its calls lazily, and the loader then saves the registers
 * deeper in the stack than we wipe. So each path is first taken with a key that is no secret. */
static bool round_trips(em_aead_type type)
{
    em_aead aead = {.type = (uint8_t)type};
    em_nonce nonce = {{0}};
    uint8_t text[1] = {0}, tag[EM_TAG_MAX_BYTES];
    em_aegis_seal(&aead, nonce, &nonce, 1, text, sizeof text, text, tag);
    return em_aegis_open(&aead, nonce, &nonce, 1, text, sizeof text, text, tag) &&
           !em_aegis_open(&aead, nonce, &nonce, 0, text, sizeof text, text, tag);
}

static const char *obstacle;

static void start(void)
{
    if (sodium_init() < 0 || !round_trips(EM_AEGIS_256) || !round_trips(EM_AEGIS_128L))
        obstacle = "libsodium does not work. Install it again";
    /* libsodium would fall back to tables, which are slow and indexed by secrets. */
    else if (!(sodium_runtime_has_aesni() && sodium_runtime_has_avx()) &&
             !sodium_runtime_has_armcrypto())
        obstacle = "this processor lacks the AES instructions that it needs. Run on others";
}

const char *em_aegis_obstacle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return obstacle;
}
#else
const char *em_aegis_obstacle(void)
{
    return "this build has no libsodium. Build again with --with-libsodium=DIR (1.0.19 or later) "
           "or --with-libsodium-source=PATH";
}
#endif
