/* SHA-256, HKDF-SHA256 and X25519. Outputs may overlap inputs unless a comment says otherwise. */
#ifndef EM_CRYPTO_KDF_H
#define EM_CRYPTO_KDF_H

#include <stdint.h>

#include "base/error.h"
#include "crypto/residue.h"
#include "crypto/secret.h"

#define EM_HASH_BYTES 32
#define EM_PUBLIC_KEY_BYTES 32

/* SHA-256 of `first` followed by `second`. */
void em_hash(uint8_t out[EM_HASH_BYTES], const void *first, size_t first_size, const void *second,
             size_t second_size);

/* RFC 5869 with empty info, which is Noise's HKDF. */
void em_hkdf(uint8_t *out, size_t out_size, const uint8_t salt[EM_HASH_BYTES], const void *input,
             size_t input_size);

/* HKDF-Expand(key, info = label, a zero byte, context). Each use has a label of its own; label and
 * context together are at most 255 bytes. */
void em_derive_key(uint8_t out[EM_KEY_BYTES], const uint8_t key[EM_KEY_BYTES], const char *label,
                   const void *context, size_t context_size);

/* Any 32 random bytes are a private key. No overlap. */
void em_public_key(uint8_t out[EM_PUBLIC_KEY_BYTES], const uint8_t private_key[EM_KEY_BYTES]);

/* Returns false if `public_key` has small order. No overlap. */
EM_MUST_CHECK bool em_shared_secret(uint8_t out[EM_KEY_BYTES],
                                    const uint8_t private_key[EM_KEY_BYTES],
                                    const uint8_t public_key[EM_PUBLIC_KEY_BYTES]);

#endif
