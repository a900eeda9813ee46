/* The ciphers, and the forms of their keys and nonces. aead.h has the functions. */
#ifndef EM_CRYPTO_AEAD_TYPES_H
#define EM_CRYPTO_AEAD_TYPES_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are part of the protocol. */
typedef enum { EM_AES_256_GCM, EM_AEGIS_256, EM_AEGIS_128L, EM_AEAD_TYPES } em_aead_type;

#define EM_TAG_BYTES 16     /* AES-256-GCM's */
#define EM_TAG_MAX_BYTES 32 /* AEGIS's */

typedef struct {
    uint8_t bytes[12];
} em_nonce;

/* An expanded key, aligned to 64 bytes. Keep it in em_secret_alloc memory, or em_wipe it. A
 * connection's two fit in one page. */
typedef struct {
    _Alignas(64) unsigned char state[1848];
    uint8_t type, provider, tag_bytes;
    bool is_also_for_boringssl;
} em_aead;

#endif
