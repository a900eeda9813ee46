/* Authenticated encryption: AES-256-GCM, and for a job that asks for one, AEGIS-256 or AEGIS-128L.
 *
 * A key may be used by many threads at once. `in` and `out` are the same or do not overlap. The
 * caller must never seal twice with one key and nonce, nor use one key with two ciphers. */
#ifndef EM_CRYPTO_AEAD_H
#define EM_CRYPTO_AEAD_H

#include "base/error.h"
#include "crypto/aead_types.h"
#include "crypto/provider.h"
#include "crypto/secret.h"

/* In capitals. The setting's values are the same, in either case. */
const char *em_aead_name(em_aead_type type);

/* Returns EM_AEAD_TYPES if no cipher has this name. */
em_aead_type em_aead_find(const char *name);

/* Why this process cannot use the cipher, and then the cure, with no full stop; or NULL. */
const char *em_aead_obstacle(em_aead_type type);

em_provider em_aead_provider(em_aead_type type);

static inline size_t em_aead_tag_bytes(em_aead_type type)
{
    return type == EM_AES_256_GCM ? EM_TAG_BYTES : EM_TAG_MAX_BYTES;
}

/* Four zero bytes, then the counter in big-endian order, as in Noise. */
em_nonce em_nonce_from_counter(uint64_t counter);

/* For AES-256-GCM. */
void em_aead_init(em_aead *aead, const uint8_t key[EM_KEY_BYTES]);

/* For any cipher without an obstacle. */
void em_aead_init_as(em_aead *aead, const uint8_t key[EM_KEY_BYTES], em_aead_type type);

/* For comparing AES-256-GCM's providers: `provider` is BoringSSL or em_provider_best(). */
void em_aead_init_with(em_aead *aead, const uint8_t key[EM_KEY_BYTES], em_provider provider);

/* Encrypts `size` bytes from `in` to `out`, and authenticates them and `ad` with `tag`, which has
 * aead->tag_bytes. */
void em_aead_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, uint8_t *tag);

/* The reverse. If the tag is wrong, returns false and leaves `out` zeroed. Unverified bytes pass
 * through `out` during the call, so nothing else may be reading it. */
EM_MUST_CHECK bool em_aead_open(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                                const void *in, size_t size, void *out, const uint8_t *tag);

#endif
