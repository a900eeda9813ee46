/* Noise_NNpsk0_25519_AESGCM_SHA256, which opens every connection. No I/O happens here.
 *
 *   connector                              listener
 *   em_handshake_hello   -- hello  -->     em_handshake_answer
 *   em_handshake_finish  <-- answer --
 *
 * The hello carries the connector's id as its encrypted payload. A hello can be replayed, so a
 * listener trusts that id only once the connector's first record has verified. */
#ifndef EM_PROTOCOL_HANDSHAKE_H
#define EM_PROTOCOL_HANDSHAKE_H

#include "crypto/kdf.h"
#include "protocol/record.h"

#define EM_PROTOCOL_VERSION 1
#define EM_HELLO_BYTES (EM_PUBLIC_KEY_BYTES + 4 + EM_TAG_BYTES)
#define EM_ANSWER_BYTES (EM_PUBLIC_KEY_BYTES + EM_TAG_BYTES)
#define EM_JOB_VALUE_BYTES 32

typedef enum { EM_PURPOSE_RANKS = 1, EM_PURPOSE_LAUNCHER = 2 } em_purpose;

/* What both ends must hold alike. All but the key and the rekey limit goes into the prologue. */
typedef struct {
    const uint8_t *key; /* the job secret, EM_KEY_BYTES */
    em_purpose purpose;
    uint32_t listener_id;
    uint32_t job_size;
    uint8_t job_value[EM_JOB_VALUE_BYTES]; /* zeros until the job has drawn one */
    const char *job_id;                    /* up to 255 bytes count; may be "" */
    uint64_t rekey_bytes;
} em_handshake_terms;

/* A connection's secrets. Keep them in em_secret_alloc memory. */
typedef struct {
    em_cipher send, receive; /* valid once the handshake has succeeded */
    uint8_t hash[EM_HASH_BYTES];
    uint8_t chain[EM_HASH_BYTES];
    uint8_t private_key[EM_KEY_BYTES];
    uint64_t rekey_bytes;
} em_session;

void em_handshake_hello(em_session *session, const em_handshake_terms *terms, uint32_t connector_id,
                        uint8_t hello[EM_HELLO_BYTES]);

/* Returns false if the hello was not made with the same key and terms. */
EM_MUST_CHECK bool em_handshake_answer(em_session *session, const em_handshake_terms *terms,
                                       const uint8_t hello[EM_HELLO_BYTES], uint32_t *connector_id,
                                       uint8_t answer[EM_ANSWER_BYTES]);

/* Returns false if the answer is not a key holder's reply to this session's hello. */
EM_MUST_CHECK bool em_handshake_finish(em_session *session, const uint8_t answer[EM_ANSWER_BYTES]);

#endif
