/* Records: the only form in which bytes follow the handshake. No I/O happens here.
 *
 *   | header: 4 bytes | body: `size` bytes | tag: 16 bytes, or 32 under AEGIS |
 *
 * The header is little-endian: bit 31 marks a segment (a piece of an announced payload) and the
 * rest is `size`. It is the associated data. The nonce is the record's number in its direction, so
 * a replayed, moved or skipped record fails. docs/protocol.md has the full description. */
#ifndef EM_PROTOCOL_RECORD_H
#define EM_PROTOCOL_RECORD_H

#include "crypto/aead.h"

#define EM_RECORD_HEADER_BYTES 4
#define EM_RECORD_OVERHEAD (EM_RECORD_HEADER_BYTES + EM_TAG_BYTES) /* only under AES-256-GCM */
#define EM_RECORD_OVERHEAD_MAX (EM_RECORD_HEADER_BYTES + EM_TAG_MAX_BYTES)
#define EM_RECORD_MAX_BODY ((size_t)128 << 10)

/* How much one key may protect. Both ends must use the same limit. */
#define EM_REKEY_BYTES_MAX ((uint64_t)1 << 30)
#define EM_REKEY_BYTES_MIN ((uint64_t)4096)

typedef enum {
    EM_RECORD_MESSAGE,
    EM_RECORD_SEGMENT,
    /* A segment that its maker has already encrypted or masked: the body is authenticated as
     * associated data and travels as it is. Only an authenticated announcement says so. */
    EM_RECORD_CONCEALED
} em_record_kind;

/* One direction of a connection. Keep it in em_secret_alloc memory. */
typedef struct {
    em_aead aead;
    uint8_t key[EM_KEY_BYTES];
    uint64_t next_number;
    uint64_t bytes_under_key;
    uint64_t rekey_bytes;
} em_cipher;

/* A record to seal or open. Reserving gives it a key and a nonce; the work may then be done on any
 * thread, in any order. */
typedef struct {
    em_record_kind kind;
    size_t size;    /* of the body */
    uint8_t *frame; /* em_record_frame_size bytes */
    void *plain;    /* `size` bytes: em_record_body(frame), or memory apart from the frame */
    const em_aead *aead;
    uint64_t number;
} em_record;

static inline uint8_t *em_record_body(uint8_t *frame)
{
    return frame + EM_RECORD_HEADER_BYTES;
}

static inline size_t em_record_frame_size(const em_cipher *cipher, size_t body_size)
{
    return EM_RECORD_HEADER_BYTES + body_size + cipher->aead.tag_bytes;
}

void em_cipher_init(em_cipher *cipher, em_aead_type type, const uint8_t key[EM_KEY_BYTES],
                    uint64_t rekey_bytes);

/* True if the next reservation replaces the key. Finish all reserved records before that. */
static inline bool em_cipher_is_spent(const em_cipher *cipher)
{
    return cipher->bytes_under_key >= cipher->rekey_bytes;
}

/* Sets `record`'s key and number. Its size must be set. */
void em_record_reserve(em_cipher *cipher, em_record *record);

void em_record_seal(const em_record *record);

/* Reads the unauthenticated header at `frame` into `record`'s kind, size and frame. Returns false
 * if the size is out of bounds, which is an authentication failure. */
EM_MUST_CHECK bool em_record_parse(em_record *record, uint8_t *frame);

/* Returns false, with nothing of the record left in `plain`, if it is not authentic. The connection
 * must not be used again. */
EM_MUST_CHECK bool em_record_open(const em_record *record);

/* Reserve and seal, or reserve and open, in one call. */
void em_record_seal_next(em_cipher *cipher, em_record *record);
EM_MUST_CHECK bool em_record_open_next(em_cipher *cipher, em_record *record);

#endif
