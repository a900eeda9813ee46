/* AES-256-GCM.
 *
 * A key may be used by many threads at once. `in` and `out` are the same or do not overlap. The
 * caller must never seal twice with one key and nonce. */
#ifndef EM_CRYPTO_AEAD_H
#define EM_CRYPTO_AEAD_H

#include <stdint.h>

#include "base/error.h"
#include "crypto/provider.h"
#include "crypto/secret.h"

#define EM_CIPHER_NAME "AES-256-GCM"
#define EM_TAG_BYTES 16

typedef struct {
    uint8_t bytes[12];
} em_nonce;

/* An expanded key, aligned to 64 bytes. Keep it in em_secret_alloc memory, or em_wipe it. */
typedef struct {
    _Alignas(64) unsigned char state[1472];
    em_provider provider;
} em_aead;

/* Four zero bytes, then the counter in big-endian order, as in Noise. */
em_nonce em_nonce_from_counter(uint64_t counter);

void em_aead_init(em_aead *aead, const uint8_t key[EM_KEY_BYTES]);

/* For comparing providers: `provider` is BoringSSL or em_provider_best(). */
void em_aead_init_with(em_aead *aead, const uint8_t key[EM_KEY_BYTES], em_provider provider);

/* Encrypts `size` bytes from `in` to `out`, and authenticates them and `ad` with `tag`. */
void em_aead_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, uint8_t tag[EM_TAG_BYTES]);

/* The reverse. If the tag is wrong, returns false and leaves `out` zeroed. Unverified bytes pass
 * through `out` during the call, so nothing else may be reading it. */
EM_MUST_CHECK bool em_aead_open(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                                const void *in, size_t size, void *out,
                                const uint8_t tag[EM_TAG_BYTES]);

#endif
