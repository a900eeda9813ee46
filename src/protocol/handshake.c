/* Function names follow section 5 of the Noise specification, revision 34. */
#include "protocol/handshake.h"

#include "base/bytes.h"

#define ID_BYTES 4
#define JOB_ID_MAX 255

/* Exactly EM_HASH_BYTES long, so Noise takes it as the first hash unchanged. */
static const char protocol_name[] = "Noise_NNpsk0_25519_AESGCM_SHA256";
_Static_assert(sizeof protocol_name - 1 == EM_HASH_BYTES, "the name would need hashing");

/* Every key in this pattern seals one message, so each uses nonce 0. The sending cipher is idle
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

/* MixKeyAndHash. Its third output is left out: the ephemeral key that follows replaces it. */
static void mix_psk(em_session *session, const uint8_t key[EM_KEY_BYTES])
{
    uint8_t derived[2][EM_HASH_BYTES];
    em_hkdf(derived[0], sizeof derived, session->chain, key, EM_KEY_BYTES);
    memcpy(session->chain, derived[0], EM_HASH_BYTES);
    mix_hash(session, derived[1], EM_HASH_BYTES);
    em_wipe(derived, sizeof derived);
}

static void mix_prologue(em_session *session, const em_handshake_terms *terms)
{
    uint8_t prologue[16 + EM_JOB_VALUE_BYTES + JOB_ID_MAX] = "EMPICH";
    prologue[6] = EM_PROTOCOL_VERSION;
    prologue[7] = (uint8_t)terms->purpose;
    em_store_le(prologue + 8, terms->listener_id, ID_BYTES);
    em_store_le(prologue + 12, terms->job_size, 4);
    memcpy(prologue + 16, terms->job_value, EM_JOB_VALUE_BYTES);
    size_t id_size = strnlen(terms->job_id, JOB_ID_MAX);
    memcpy(prologue + 16 + EM_JOB_VALUE_BYTES, terms->job_id, id_size);
    mix_hash(session, prologue, 16 + EM_JOB_VALUE_BYTES + id_size);
}

static void initialize(em_session *session, const em_handshake_terms *terms)
{
    memcpy(session->hash, protocol_name, EM_HASH_BYTES);
    memcpy(session->chain, protocol_name, EM_HASH_BYTES);
    session->rekey_bytes = terms->rekey_bytes;
    mix_prologue(session, terms);
    mix_psk(session, terms->key);
}

static void mix_ephemeral(em_session *session, const uint8_t public_key[EM_PUBLIC_KEY_BYTES])
{
    mix_hash(session, public_key, EM_PUBLIC_KEY_BYTES);
    mix_key(session, public_key);
}

static void write_ephemeral(em_session *session, uint8_t public_key[EM_PUBLIC_KEY_BYTES])
{
    em_random(session->private_key, EM_KEY_BYTES);
    em_public_key(public_key, session->private_key);
    mix_ephemeral(session, public_key);
}

static bool mix_shared_secret(em_session *session, const uint8_t public_key[EM_PUBLIC_KEY_BYTES])
{
    uint8_t shared[EM_KEY_BYTES];
    bool valid = em_shared_secret(shared, session->private_key, public_key);
    mix_key(session, shared);
    em_wipe(shared, sizeof shared);
    em_wipe(session->private_key, EM_KEY_BYTES);
    return valid;
}

static void encrypt_and_hash(em_session *session, const uint8_t *plain, size_t size, uint8_t *out)
{
    em_aead_seal(message_key(session), em_nonce_from_counter(0), session->hash, EM_HASH_BYTES,
                 plain, size, out, out + size);
    mix_hash(session, out, size + EM_TAG_BYTES);
}

static bool decrypt_and_hash(em_session *session, const uint8_t *in, size_t size, uint8_t *plain)
{
    bool valid = em_aead_open(message_key(session), em_nonce_from_counter(0), session->hash,
                              EM_HASH_BYTES, in, size, plain, in + size);
    mix_hash(session, in, size + EM_TAG_BYTES);
    return valid;
}

static void split(em_session *session, em_cipher *from_connector, em_cipher *from_listener)
{
    uint8_t keys[2][EM_KEY_BYTES];
    em_hkdf(keys[0], sizeof keys, session->chain, "", 0);
    em_cipher_init(from_connector, keys[0], session->rekey_bytes);
    em_cipher_init(from_listener, keys[1], session->rekey_bytes);
    em_wipe(keys, sizeof keys);
    em_wipe(session->chain, EM_HASH_BYTES);
}

void em_handshake_hello(em_session *session, const em_handshake_terms *terms, uint32_t connector_id,
                        uint8_t hello[EM_HELLO_BYTES])
{
    uint8_t id[ID_BYTES];
    em_store_le(id, connector_id, ID_BYTES);
    initialize(session, terms);
    write_ephemeral(session, hello);
    encrypt_and_hash(session, id, ID_BYTES, hello + EM_PUBLIC_KEY_BYTES);
    em_wipe_stack();
}

bool em_handshake_answer(em_session *session, const em_handshake_terms *terms,
                         const uint8_t hello[EM_HELLO_BYTES], uint32_t *connector_id,
                         uint8_t answer[EM_ANSWER_BYTES])
{
    uint8_t id[ID_BYTES];
    initialize(session, terms);
    mix_ephemeral(session, hello);
    bool valid = decrypt_and_hash(session, hello + EM_PUBLIC_KEY_BYTES, ID_BYTES, id);
    if (valid) {
        write_ephemeral(session, answer);
        valid = mix_shared_secret(session, hello);
    }
    if (valid) {
        *connector_id = (uint32_t)em_load_le(id, ID_BYTES);
        encrypt_and_hash(session, id, 0, answer + EM_PUBLIC_KEY_BYTES);
        split(session, &session->receive, &session->send);
    }
    em_wipe_stack();
    return valid;
}

bool em_handshake_finish(em_session *session, const uint8_t answer[EM_ANSWER_BYTES])
{
    uint8_t empty[1];
    mix_ephemeral(session, answer);
    bool valid = mix_shared_secret(session, answer) &&
                 decrypt_and_hash(session, answer + EM_PUBLIC_KEY_BYTES, 0, empty);
    if (valid)
        split(session, &session->send, &session->receive);
    em_wipe_stack();
    return valid;
}
