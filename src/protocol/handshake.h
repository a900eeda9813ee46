/* The Noise handshakes, with X25519, AES-256-GCM and SHA-256. No I/O happens here.
 *
 *   connector                              listener
 *   em_handshake_hello   -- hello  -->     em_handshake_answer
 *   em_handshake_finish  <-- answer --
 *
 * Ends that share a secret use the pattern NNpsk0, and ends that know each other's public keys KK.
 * The hello carries the connector's id as its encrypted payload. A hello can be replayed, so a
 * listener trusts that id only once the connector's first record has verified. */
#ifndef EM_PROTOCOL_HANDSHAKE_H
#define EM_PROTOCOL_HANDSHAKE_H

#include "crypto/kdf.h"
#include "protocol/record.h"

#define EM_PROTOCOL_VERSION 2
#define EM_HELLO_BYTES (EM_PUBLIC_KEY_BYTES + 4 + EM_TAG_BYTES)
#define EM_ANSWER_BYTES (EM_PUBLIC_KEY_BYTES + EM_TAG_BYTES)
#define EM_WRAPPED_KEY_BYTES (EM_PUBLIC_KEY_BYTES + EM_KEY_BYTES + EM_TAG_BYTES)
#define EM_JOB_VALUE_BYTES 32

typedef enum {
    EM_PURPOSE_RANKS = 1,
    EM_PURPOSE_LAUNCHER = 2,
    EM_PURPOSE_WRAP = 3,
    EM_PURPOSE_FEDERATION = 4,
    EM_PURPOSE_AGGREGATOR = 5,
    EM_PURPOSE_OTHER_JOBS = 6,
    EM_PURPOSE_PORT = 7
} em_purpose;

/* What both ends must hold alike. All but the keys and the rekey limit goes into the prologue. */
typedef struct {
    const uint8_t *key; /* the shared secret, EM_KEY_BYTES; or NULL, to use the two keys below */
    em_purpose purpose;
    em_aead_type cipher; /* for the records; the handshake itself always uses AES-256-GCM */
    uint32_t listener_id;
    uint32_t job_size;
    uint8_t job_value[EM_JOB_VALUE_BYTES]; /* zeros until the job has drawn one */
    const char *job_id;                    /* up to 255 bytes count; may be "" */
    uint64_t rekey_bytes;
    const uint8_t *private_key;     /* this end's, EM_KEY_BYTES */
    const uint8_t *peer_public_key; /* EM_PUBLIC_KEY_BYTES */
} em_handshake_terms;

/* A connection's secrets. Keep them in em_secret_alloc memory. */
typedef struct {
    em_cipher send, receive; /* valid once the handshake has succeeded */
    uint8_t hash[EM_HASH_BYTES];
    uint8_t chain[EM_HASH_BYTES];
    uint8_t ephemeral_key[EM_KEY_BYTES], static_key[EM_KEY_BYTES];
    uint8_t peer_ephemeral_key[EM_PUBLIC_KEY_BYTES], peer_static_key[EM_PUBLIC_KEY_BYTES];
    uint64_t rekey_bytes;
    uint8_t pattern, cipher;
    bool is_connector;
    bool has_weak_key; /* a public key of small order, which fails the handshake */
} em_session;

void em_handshake_hello(em_session *session, const em_handshake_terms *terms, uint32_t connector_id,
                        uint8_t hello[EM_HELLO_BYTES]);

/* Returns false if the hello was not made with matching keys and the same terms. */
EM_MUST_CHECK bool em_handshake_answer(em_session *session, const em_handshake_terms *terms,
                                       const uint8_t hello[EM_HELLO_BYTES], uint32_t *connector_id,
                                       uint8_t answer[EM_ANSWER_BYTES]);

/* Returns false if the answer is not the listener's reply to this session's hello. */
EM_MUST_CHECK bool em_handshake_finish(em_session *session, const uint8_t answer[EM_ANSWER_BYTES]);

/* The one-way pattern K, where there is no connection: only the peer can unwrap `key`, and it knows
 * who wrapped it. `scratch` is wiped on return. Both return false for a weak public key, and
 * unwrapping also for a message that is not authentic. */
EM_MUST_CHECK bool em_handshake_wrap(em_session *scratch, const em_handshake_terms *terms,
                                     const uint8_t key[EM_KEY_BYTES],
                                     uint8_t wrapped[EM_WRAPPED_KEY_BYTES]);
EM_MUST_CHECK bool em_handshake_unwrap(em_session *scratch, const em_handshake_terms *terms,
                                       const uint8_t wrapped[EM_WRAPPED_KEY_BYTES],
                                       uint8_t key[EM_KEY_BYTES]);

#endif
