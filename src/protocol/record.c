#include "protocol/record.h"

#include "base/bytes.h"
#include "crypto/kdf.h"

#define SEGMENT_BIT ((uint32_t)1 << 31)

/* Covers the blocks that GCM spends on a record beyond its body: header, padding, lengths, tag. */
#define BYTES_CHARGED_PER_RECORD 64

void em_cipher_init(em_cipher *cipher, em_aead_type type, const uint8_t key[EM_KEY_BYTES],
                    uint64_t rekey_bytes)
{
    memcpy(cipher->key, key, EM_KEY_BYTES);
    em_aead_init_as(&cipher->aead, key, type);
    cipher->next_number = 0;
    cipher->bytes_under_key = 0;
    cipher->rekey_bytes = rekey_bytes;
}

static void rekey(em_cipher *cipher)
{
    em_derive_key(cipher->key, cipher->key, "empich rekey", NULL, 0);
    em_aead_init_as(&cipher->aead, cipher->key, cipher->aead.type);
    em_wipe_stack();
    cipher->bytes_under_key = 0;
}

void em_record_reserve(em_cipher *cipher, em_record *record)
{
    if (em_cipher_is_spent(cipher))
        rekey(cipher);
    cipher->bytes_under_key += record->size + BYTES_CHARGED_PER_RECORD;
    record->aead = &cipher->aead;
    record->number = cipher->next_number++;
}

void em_record_seal(const em_record *record)
{
    uint8_t *body = em_record_body(record->frame);
    uint8_t *tag = body + record->size;
    em_nonce nonce = em_nonce_from_counter(record->number);
    em_store_le(record->frame, record->size | (record->kind == EM_RECORD_MESSAGE ? 0 : SEGMENT_BIT),
                EM_RECORD_HEADER_BYTES);
    if (record->kind != EM_RECORD_CONCEALED) {
        em_aead_seal(record->aead, nonce, record->frame, EM_RECORD_HEADER_BYTES, record->plain,
                     record->size, body, tag);
        return;
    }
    if (record->plain != body)
        memcpy(body, record->plain, record->size);
    em_aead_seal(record->aead, nonce, record->frame, EM_RECORD_HEADER_BYTES + record->size, tag, 0,
                 tag, tag);
}

bool em_record_parse(em_record *record, uint8_t *frame)
{
    uint64_t header = em_load_le(frame, EM_RECORD_HEADER_BYTES);
    record->kind = header & SEGMENT_BIT ? EM_RECORD_SEGMENT : EM_RECORD_MESSAGE;
    record->size = header & ~SEGMENT_BIT;
    record->frame = frame;
    return record->size <= EM_RECORD_MAX_BODY;
}

bool em_record_open(const em_record *record)
{
    uint8_t *body = em_record_body(record->frame);
    uint8_t *tag = body + record->size;
    em_nonce nonce = em_nonce_from_counter(record->number);
    if (record->kind != EM_RECORD_CONCEALED)
        return em_aead_open(record->aead, nonce, record->frame, EM_RECORD_HEADER_BYTES, body,
                            record->size, record->plain, tag);
    if (!em_aead_open(record->aead, nonce, record->frame, EM_RECORD_HEADER_BYTES + record->size,
                      tag, 0, tag, tag)) {
        em_wipe(record->plain, record->size);
        return false;
    }
    if (record->plain != body)
        memcpy(record->plain, body, record->size);
    return true;
}

void em_record_seal_next(em_cipher *cipher, em_record *record)
{
    em_record_reserve(cipher, record);
    em_record_seal(record);
}

bool em_record_open_next(em_cipher *cipher, em_record *record)
{
    em_record_reserve(cipher, record);
    return em_record_open(record);
}
