/* AEGIS-256 and AEGIS-128L from libsodium, with 32-byte tags. Only for aead.c, whose header gives
 * the rules; docs/protocol.md says how our keys and nonces become theirs. */
#ifndef EM_CRYPTO_AEGIS_H
#define EM_CRYPTO_AEGIS_H

#include <stddef.h>

#include "base/error.h"
#include "crypto/aead_types.h"

/* Starts libsodium, and returns why AEGIS cannot be used, or NULL. Thread-safe. */
const char *em_aegis_obstacle(void);

#ifdef HAVE_LIBSODIUM
/* `aead`'s state is the key itself. The caller wipes their frames, with em_wipe_after_cipher. */
void em_aegis_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                   const void *in, size_t size, void *out, uint8_t *tag);
EM_MUST_CHECK bool em_aegis_open(const em_aead *aead, em_nonce nonce, const void *ad,
                                 size_t ad_size, const void *in, size_t size, void *out,
                                 const uint8_t *tag);
#endif

#endif
