#include "net/port/knock.h"

#include <string.h>

#include "base/hex.h"
#include "keys/job_secret.h"
#include "keys/key_file.h"

#define SUBJECT_PREFIX "port "

/* Names the port, in a prologue and to MUNGE. */
typedef struct {
    char text[sizeof SUBJECT_PREFIX + (size_t)2 * EM_PORT_ID_BYTES];
} subject;

static subject subject_of(const uint8_t id[EM_PORT_ID_BYTES])
{
    subject port;
    em_hex_encode(stpcpy(port.text, SUBJECT_PREFIX), id, EM_PORT_ID_BYTES);
    return port;
}

static em_handshake_terms terms_for(const subject *port, em_key_kind kind, const uint8_t *key)
{
    return (em_handshake_terms){.key = key,
                                .purpose = EM_PURPOSE_PORT,
                                .cipher = EM_AES_256_GCM,
                                .listener_id = kind,
                                .job_id = port->text,
                                .rekey_bytes = EM_REKEY_BYTES_MAX};
}

void em_family_mark(uint8_t mark[EM_FAMILY_MARK_BYTES], const em_port_config *config,
                    const uint8_t id[EM_PORT_ID_BYTES])
{
    uint8_t derived[EM_KEY_BYTES];
    em_derive_key(derived, config->family_key, "family mark", id, EM_PORT_ID_BYTES);
    memcpy(mark, derived, EM_FAMILY_MARK_BYTES);
}

static void say_hello(em_knock *knock, em_session *sessions, em_key_kind kind, const uint8_t *key)
{
    subject port = subject_of(knock->id);
    em_handshake_terms terms = terms_for(&port, kind, key);
    em_handshake_hello(&sessions[kind], &terms, 0, knock->hellos[kind]);
}

static bool draw_for_munge(em_job_secret *secret, char credential[EM_CREDENTIAL_MAX_BYTES],
                           const uint8_t id[EM_PORT_ID_BYTES])
{
    em_error ignored;
    return em_job_secret_draw(secret, "", &ignored) == 0 &&
           em_munge_vouch(credential, subject_of(id).text, 0, secret->key, &ignored) == 0;
}

void em_knock_make(em_knock *knock, em_session sessions[EM_KEY_KINDS], const em_port_config *config,
                   const em_port_name *name)
{
    *knock = (em_knock){0};
    memcpy(knock->id, name->id, sizeof knock->id);
    uint8_t mark[EM_FAMILY_MARK_BYTES];
    em_family_mark(mark, config, name->id);
    if (memcmp(mark, name->family_mark, sizeof mark) == 0) {
        say_hello(knock, sessions, EM_BY_FAMILY, config->family_key);
        return;
    }
    em_error ignored;
    em_job_secret secret = {0};
    if (em_job_secret_from_file(&secret, config->key_file, &ignored) == 0)
        say_hello(knock, sessions, EM_BY_KEY_FILE, secret.key);
    em_job_secret_free(&secret);
    if (draw_for_munge(&secret, knock->credential, name->id))
        say_hello(knock, sessions, EM_BY_MUNGE, secret.key);
    em_job_secret_free(&secret);
}

/* Returns the port's own key of that kind, which may lie in `loaded`, or NULL. */
static const uint8_t *find_key(const em_knock *knock, em_key_kind kind,
                               const em_port_config *config, em_job_secret *loaded)
{
    em_error ignored;
    if (kind == EM_BY_FAMILY)
        return config->family_key;
    if (kind == EM_BY_KEY_FILE)
        return em_job_secret_from_file(loaded, config->key_file, &ignored) ? NULL : loaded->key;
    if (em_job_secret_draw(loaded, "", &ignored) ||
        em_munge_verify(loaded->key, subject_of(knock->id).text, 0, knock->credential, &ignored))
        return NULL;
    return loaded->key;
}

bool em_knock_answer(em_knock *knock, em_session *session, const em_port_config *config,
                     em_reply *reply)
{
    static const uint8_t no_hello[EM_HELLO_BYTES];
    *reply = (em_reply){.kind = EM_KEY_KINDS};
    memcpy(reply->id, knock->id, sizeof reply->id);
    knock->credential[sizeof knock->credential - 1] = '\0';
    subject port = subject_of(knock->id);
    for (em_key_kind kind = 0; kind < reply->kind; kind++) {
        if (memcmp(knock->hellos[kind], no_hello, sizeof no_hello) == 0)
            continue;
        em_job_secret loaded = {0};
        em_handshake_terms terms = terms_for(&port, kind, find_key(knock, kind, config, &loaded));
        if (terms.key && em_handshake_answer(session, &terms, knock->hellos[kind], &(uint32_t){0},
                                             reply->answer))
            reply->kind = (uint8_t)kind;
        em_job_secret_free(&loaded);
    }
    return reply->kind != EM_KEY_KINDS;
}

static bool has_key_file(const em_port_config *config, em_error *why_not)
{
    em_job_secret secret = {0};
    bool has_it = em_job_secret_from_file(&secret, config->key_file, why_not) == 0;
    em_job_secret_free(&secret);
    return has_it;
}

bool em_knock_can_admit_others(const em_port_config *config)
{
    em_error ignored;
    em_job_secret secret = {0};
    char credential[EM_CREDENTIAL_MAX_BYTES];
    bool can = has_key_file(config, &ignored) ||
               draw_for_munge(&secret, credential, (uint8_t[EM_PORT_ID_BYTES]){0});
    em_job_secret_free(&secret);
    return can;
}

int em_knock_explain_refusal(const em_port_config *config, em_error *error)
{
    em_error own = {"the other job's key file is missing or another one"};
    (void)has_key_file(config, &own);
    return em_fail(error,
                   "the two jobs share no key. Give both the same key file ('empich keygen' makes "
                   "one), or run both as one user with MUNGE. Here, %s.",
                   own.text);
}
