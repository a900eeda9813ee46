/* Names follow sections 5 and 7 of the Noise specification, revision 34. */
#include "protocol/handshake.h"

#include "base/bytes.h"

#define ID_BYTES 4
#define JOB_ID_MAX 255

_Static_assert(sizeof(em_session) <= 4096, "each connection would take another page");

/* Every message opens with the token "e". These are the exchanges that follow it; the first letter
 * is the connector's key, and the second the listener's. */
typedef enum { END, EE, ES, SE, SS } token;

enum { NNPSK0, KK, K };

static const struct {
    char name[EM_HASH_BYTES + 1]; /* padded with zeros, it is Noise's first hash */
    token hello[3], answer[4];
} patterns[] = {
    [NNPSK0] = {"Noise_NNpsk0_25519_AESGCM_SHA256", {END}, {EE}},
    [KK] = {"Noise_KK_25519_AESGCM_SHA256", {ES, SS}, {EE, SE}},
    [K] = {"Noise_K_25519_AESGCM_SHA256", {ES, SS}, {END}},
};

/* Every key in these patterns seals one message, so each uses nonce 0. The sending cipher is idle
 * until the split, and holds that key meanwhile. */
static em_aead *message_key(em_session *session)
{
    return &session->send.aead;
}

static void mix_hash(em_session *session, const void *data, size_t size)
{
    em_hash(session->hash, session->hash, EM_HASH_BYTES, data, size);
}

static void mix_key(em_session *session, const uint8_t input[EM_KEY_BYTES])
{
    uint8_t derived[2][EM_HASH_BYTES];
    em_hkdf(derived[0], sizeof derived, session->chain, input, EM_KEY_BYTES);
    memcpy(session->chain, derived[0], EM_HASH_BYTES);
    em_aead_init(message_key(session), derived[1]);
    em_wipe(derived, sizeof derived);
}

/* It goes into the prologue, so ends that want different ciphers cannot shake hands. */
static uint8_t use_of(const em_handshake_terms *terms)
{
    return (uint8_t)(terms->cipher << 4 | terms->purpose);
}

/* MixKeyAndHash. Its third output is left out: the ephemeral key that follows replaces it. Noise
 * wants a pre-shared key that serves nothing else, so the secret itself is not used. */
static void mix_psk(em_session *session, const em_handshake_terms *terms)
{
    uint8_t psk[EM_KEY_BYTES], derived[2][EM_HASH_BYTES], use = use_of(terms);
    em_derive_key(psk, terms->key, "handshake", &use, sizeof use);
    em_hkdf(derived[0], sizeof derived, session->chain, psk, sizeof psk);
    memcpy(session->chain, derived[0], EM_HASH_BYTES);
    mix_hash(session, derived[1], EM_HASH_BYTES);
    em_wipe(psk, sizeof psk);
    em_wipe(derived, sizeof derived);
}

/* The pre-messages: the connector's public key, then the listener's. */
static void mix_static_keys(em_session *session, const em_handshake_terms *terms)
{
    uint8_t own[EM_PUBLIC_KEY_BYTES];
    const uint8_t *peer = terms->peer_public_key;
    memcpy(session->static_key, terms->private_key, EM_KEY_BYTES);
    memcpy(session->peer_static_key, peer, EM_PUBLIC_KEY_BYTES);
    em_public_key(own, session->static_key);
    mix_hash(session, session->is_connector ? own : peer, EM_PUBLIC_KEY_BYTES);
    mix_hash(session, session->is_connector ? peer : own, EM_PUBLIC_KEY_BYTES);
}

static void mix_prologue(em_session *session, const em_handshake_terms *terms)
{
    uint8_t prologue[16 + EM_JOB_VALUE_BYTES + JOB_ID_MAX] = "EMPICH";
    prologue[6] = EM_PROTOCOL_VERSION;
    prologue[7] = use_of(terms);
    em_store_le(prologue + 8, terms->listener_id, ID_BYTES);
    em_store_le(prologue + 12, terms->job_size, 4);
    memcpy(prologue + 16, terms->job_value, EM_JOB_VALUE_BYTES);
    size_t id_size = strnlen(terms->job_id, JOB_ID_MAX);
    memcpy(prologue + 16 + EM_JOB_VALUE_BYTES, terms->job_id, id_size);
    mix_hash(session, prologue, 16 + EM_JOB_VALUE_BYTES + id_size);
}

static void initialize(em_session *session, const em_handshake_terms *terms, int pattern,
                       bool is_connector)
{
    session->pattern = (uint8_t)pattern;
    session->cipher = (uint8_t)terms->cipher;
    session->is_connector = is_connector;
    session->has_weak_key = false;
    session->rekey_bytes = terms->rekey_bytes;
    memcpy(session->hash, patterns[pattern].name, EM_HASH_BYTES);
    memcpy(session->chain, session->hash, EM_HASH_BYTES);
    mix_prologue(session, terms);
    if (pattern == NNPSK0)
        mix_psk(session, terms);
    else
        mix_static_keys(session, terms);
}

static void mix_shared_secret(em_session *session, token exchange)
{
    bool connector_static = exchange == SE || exchange == SS;
    bool listener_static = exchange == ES || exchange == SS;
    bool own_static = session->is_connector ? connector_static : listener_static;
    bool peer_static = session->is_connector ? listener_static : connector_static;
    uint8_t shared[EM_KEY_BYTES];
    if (!em_shared_secret(shared, own_static ? session->static_key : session->ephemeral_key,
                          peer_static ? session->peer_static_key : session->peer_ephemeral_key))
        session->has_weak_key = true;
    mix_key(session, shared);
    em_wipe(shared, sizeof shared);
}

static void mix_tokens(em_session *session, const uint8_t ephemeral[EM_PUBLIC_KEY_BYTES],
                       const token *tokens)
{
    mix_hash(session, ephemeral, EM_PUBLIC_KEY_BYTES);
    if (session->pattern == NNPSK0)
        mix_key(session, ephemeral);
    for (; *tokens != END; tokens++)
        mix_shared_secret(session, *tokens);
}

/* A message is an ephemeral public key, `size` encrypted bytes and a tag. Under a weak key, which
 * would leave it open to others, it is all zeros. */
static bool write_message(em_session *session, const token *tokens, const uint8_t *payload,
                          size_t size, uint8_t *message)
{
    uint8_t *sealed = message + EM_PUBLIC_KEY_BYTES;
    em_random(session->ephemeral_key, EM_KEY_BYTES);
    em_public_key(message, session->ephemeral_key);
    mix_tokens(session, message, tokens);
    if (session->has_weak_key) {
        memset(message, 0, EM_PUBLIC_KEY_BYTES + size + EM_TAG_BYTES);
        return false;
    }
    em_aead_seal(message_key(session), em_nonce_from_counter(0), session->hash, EM_HASH_BYTES,
                 payload, size, sealed, sealed + size);
    mix_hash(session, sealed, size + EM_TAG_BYTES);
    return true;
}

static bool read_message(em_session *session, const token *tokens, const uint8_t *message,
                         uint8_t *payload, size_t size)
{
    const uint8_t *sealed = message + EM_PUBLIC_KEY_BYTES;
    memcpy(session->peer_ephemeral_key, message, EM_PUBLIC_KEY_BYTES);
    mix_tokens(session, message, tokens);
    bool valid = !session->has_weak_key &&
                 em_aead_open(message_key(session), em_nonce_from_counter(0), session->hash,
                              EM_HASH_BYTES, sealed, size, payload, sealed + size);
    mix_hash(session, sealed, size + EM_TAG_BYTES);
    return valid;
}

static void split(em_session *session)
{
    uint8_t keys[2][EM_KEY_BYTES];
    em_hkdf(keys[0], sizeof keys, session->chain, "", 0);
    em_cipher_init(&session->send, session->cipher, keys[!session->is_connector],
                   session->rekey_bytes);
    em_cipher_init(&session->receive, session->cipher, keys[session->is_connector],
                   session->rekey_bytes);
    em_wipe(keys, sizeof keys);
}

static bool conclude(em_session *session, bool valid)
{
    if (valid)
        split(session);
    em_wipe(session->chain, EM_HASH_BYTES);
    em_wipe(session->ephemeral_key, EM_KEY_BYTES);
    em_wipe(session->static_key, EM_KEY_BYTES);
    em_wipe(session->peer_ephemeral_key, EM_PUBLIC_KEY_BYTES);
    em_wipe(session->peer_static_key, EM_PUBLIC_KEY_BYTES);
    return valid;
}

void em_handshake_hello(em_session *session, const em_handshake_terms *terms, uint32_t connector_id,
                        uint8_t hello[EM_HELLO_BYTES])
{
    uint8_t id[ID_BYTES];
    em_store_le(id, connector_id, ID_BYTES);
    initialize(session, terms, terms->key ? NNPSK0 : KK, true);
    /* A weak key fails in em_handshake_finish too. */
    (void)write_message(session, patterns[session->pattern].hello, id, ID_BYTES, hello);
    em_wipe_stack();
}

bool em_handshake_answer(em_session *session, const em_handshake_terms *terms,
                         const uint8_t hello[EM_HELLO_BYTES], uint32_t *connector_id,
                         uint8_t answer[EM_ANSWER_BYTES])
{
    uint8_t id[ID_BYTES];
    int pattern = terms->key ? NNPSK0 : KK;
    initialize(session, terms, pattern, false);
    bool valid =
        conclude(session, read_message(session, patterns[pattern].hello, hello, id, ID_BYTES) &&
                              write_message(session, patterns[pattern].answer, id, 0, answer));
    if (valid)
        *connector_id = (uint32_t)em_load_le(id, ID_BYTES);
    em_wipe_stack();
    return valid;
}

bool em_handshake_finish(em_session *session, const uint8_t answer[EM_ANSWER_BYTES])
{
    uint8_t empty[1];
    bool valid = conclude(
        session, read_message(session, patterns[session->pattern].answer, answer, empty, 0));
    em_wipe_stack();
    return valid;
}

bool em_handshake_wrap(em_session *scratch, const em_handshake_terms *terms,
                       const uint8_t key[EM_KEY_BYTES], uint8_t wrapped[EM_WRAPPED_KEY_BYTES])
{
    initialize(scratch, terms, K, true);
    bool valid = write_message(scratch, patterns[K].hello, key, EM_KEY_BYTES, wrapped);
    em_wipe(scratch, sizeof *scratch);
    em_wipe_stack();
    return valid;
}

bool em_handshake_unwrap(em_session *scratch, const em_handshake_terms *terms,
                         const uint8_t wrapped[EM_WRAPPED_KEY_BYTES], uint8_t key[EM_KEY_BYTES])
{
    initialize(scratch, terms, K, false);
    bool valid = read_message(scratch, patterns[K].hello, wrapped, key, EM_KEY_BYTES);
    em_wipe(scratch, sizeof *scratch);
    em_wipe_stack();
    return valid;
}
