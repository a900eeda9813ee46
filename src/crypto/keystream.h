/* AES-256-CTR keystreams that can be read at any block.
 *
 * One key has 2^64 streams. Block b of stream s is the encryption of s then b, each as 64 bits in
 * big-endian order. A key may be used by many threads at once. */
#ifndef EM_CRYPTO_KEYSTREAM_H
#define EM_CRYPTO_KEYSTREAM_H

#include <stdint.h>

#include "crypto/provider.h"
#include "crypto/secret.h"

#define EM_KEYSTREAM_BLOCK_BYTES 16

/* An expanded key. Keep it in em_secret_alloc memory, or em_wipe it. */
typedef struct {
    _Alignas(16) unsigned char state[256];
    em_provider provider;
} em_keystream;

/* What the cipher encrypts to give its keystream. Shared, so that it is in the cache once. */
extern const uint8_t em_keystream_zeros[8192];

void em_keystream_init(em_keystream *keystream, const uint8_t key[EM_KEY_BYTES]);

/* For comparing providers: `provider` is BoringSSL or em_provider_best(). */
void em_keystream_init_with(em_keystream *keystream, const uint8_t key[EM_KEY_BYTES],
                            em_provider provider);

/* Writes `size` bytes of `stream`, from the start of `block`. They must end by block 2^64. */
void em_keystream_read(const em_keystream *keystream, uint64_t stream, uint64_t block, void *out,
                       size_t size);

#endif
