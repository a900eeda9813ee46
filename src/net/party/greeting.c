#include "net/party/greeting.h"

#include <string.h>

#include "base/text.h"

#define MAGIC "EMPART"
#define VERSION 1
#define SAME_ROSTER "Give every party the same roster"

typedef enum {
    WELCOME,
    OTHER_SERVICE,
    UNLISTED,
    OTHER_DIALLER_KEY,
    OTHER_DOOR_KEY,
    UNPROVEN
} refusal;

/* The dialler's and the door's words for each. Both follow "party 'NAME' ". */
static const char *const refusals[][2] = {
    [OTHER_SERVICE] =
        {"runs another release or service at its address. Check the address, and use "
         "one release",
         "runs another release, or wants another service. Check its settings, and use "
         "one release"},
    [UNLISTED] = {"has a roster that differs from ours: it does not list us. " SAME_ROSTER, ""},
    [OTHER_DIALLER_KEY] =
        {"says that we have the wrong key: its roster differs from ours, and lists "
         "another for us. " SAME_ROSTER,
         "called with the wrong key: our roster lists another for it. " SAME_ROSTER},
    [OTHER_DOOR_KEY] = {"has the wrong key: whoever is at its address does not hold the one in our "
                        "roster. Check the address. " SAME_ROSTER,
                        "expects the wrong key of us: its roster differs from ours. " SAME_ROSTER},
    [UNPROVEN] =
        {"failed authentication: it has the wrong key, or the network changed the handshake",
         "failed authentication: it has the wrong key, or the network changed the handshake"},
};

static em_greeting_result refuse(const em_greeting *greeting, refusal why, bool at_door,
                                 em_error *error)
{
    em_fail(error, "party '%s' %s", greeting->state.name, refusals[why][at_door]);
    return EM_GREETING_REFUSED;
}

static void hint_at(uint8_t hint[EM_HINT_BYTES], const em_knock *knock, const void *fact,
                    size_t size)
{
    uint8_t hash[EM_HASH_BYTES];
    em_hash(hash, knock->hello, EM_PUBLIC_KEY_BYTES, fact, size);
    memcpy(hint, hash, EM_HINT_BYTES);
}

static bool hints_at(const uint8_t *hint, const em_knock *knock, const void *fact, size_t size)
{
    uint8_t expected[EM_HINT_BYTES];
    hint_at(expected, knock, fact, size);
    return memcmp(hint, expected, sizeof expected) == 0;
}

static em_handshake_terms begin(em_greeting *greeting, const em_membership *own, int party,
                                const uint8_t diallers_roster[EM_HASH_BYTES])
{
    const em_party *other = &own->roster->parties[party];
    greeting->state = (em_channel_state){.party = party, .timeout_seconds = own->timeout_seconds};
    memcpy(greeting->state.name, other->name, sizeof other->name);
    memcpy(greeting->own.roster_hash, own->roster->hash, EM_HASH_BYTES);
    em_random(greeting->own.random, EM_KEY_BYTES);
    em_handshake_terms terms = {.purpose = own->purpose,
                                .cipher = EM_AES_256_GCM,
                                .job_id = "",
                                .rekey_bytes = EM_REKEY_BYTES_MAX,
                                .private_key = own->identity->private_key,
                                .peer_public_key = other->public_key};
    memcpy(terms.job_value, diallers_roster, EM_HASH_BYTES);
    return terms;
}

static void seal_offer(em_greeting *greeting, em_confirmation *confirmation)
{
    em_record record = {EM_RECORD_MESSAGE, sizeof greeting->own, confirmation->frame,
                        .plain = &greeting->own};
    em_record_seal_next(&greeting->session.send, &record);
}

static bool open_offer(em_greeting *greeting, em_confirmation *confirmation)
{
    em_record record = {EM_RECORD_MESSAGE, sizeof greeting->other, confirmation->frame,
                        .plain = &greeting->other};
    return em_record_open_next(&greeting->session.receive, &record);
}

static em_greeting_result conclude(em_greeting *greeting, em_error *error)
{
    const em_session *session = &greeting->session;
    em_channel_state *state = &greeting->state;
    if (memcmp(greeting->own.roster_hash, greeting->other.roster_hash, EM_HASH_BYTES) != 0) {
        em_fail(error,
                "party '%s' has a roster that differs from ours in its names or keys. " SAME_ROSTER,
                state->name);
        return EM_GREETING_OTHER_ROSTER;
    }
    const em_greeting_offer *dialler = session->is_connector ? &greeting->own : &greeting->other;
    const em_greeting_offer *door = session->is_connector ? &greeting->other : &greeting->own;
    em_hkdf(state->seed, EM_KEY_BYTES, dialler->random, door->random, EM_KEY_BYTES);
    em_derive_key(state->seed, state->seed, "party seed", session->hash, EM_HASH_BYTES);
    memcpy(state->send_key, session->send.key, EM_KEY_BYTES);
    memcpy(state->receive_key, session->receive.key, EM_KEY_BYTES);
    em_wipe_stack();
    return EM_GREETING_OK;
}

void em_greeting_knock(em_greeting *greeting, const em_membership *own, int party, uint32_t lane,
                       em_knock *knock)
{
    const em_party *self = &own->roster->parties[own->party];
    char name[EM_PARTY_NAME_BYTES];
    *knock = (em_knock){.version = VERSION, .purpose = (uint8_t)own->purpose};
    memcpy(knock->magic, MAGIC, sizeof knock->magic);
    memcpy(knock->roster_hash, own->roster->hash, EM_HASH_BYTES);
    em_handshake_terms terms = begin(greeting, own, party, knock->roster_hash);
    greeting->state.lane = lane;
    em_handshake_hello(&greeting->session, &terms, lane, knock->hello);
    hint_at(knock->dialler_name, knock, name, em_fold_case(name, self->name));
    hint_at(knock->dialler_key, knock, self->public_key, EM_PUBLIC_KEY_BYTES);
    hint_at(knock->door_key, knock, terms.peer_public_key, EM_PUBLIC_KEY_BYTES);
}

/* Sets `party` only for a caller that knows one of the two keys, which a mere stranger does not. */
static refusal recognise(const em_membership *own, const em_knock *knock, int *party)
{
    const em_party *parties = own->roster->parties;
    bool knows_us =
        hints_at(knock->door_key, knock, parties[own->party].public_key, EM_PUBLIC_KEY_BYTES);
    for (int i = 0; i < own->roster->size; i++) {
        char name[EM_PARTY_NAME_BYTES];
        if (i == own->party)
            continue;
        if (hints_at(knock->dialler_key, knock, parties[i].public_key, EM_PUBLIC_KEY_BYTES)) {
            *party = i;
            return knows_us ? WELCOME : OTHER_DOOR_KEY;
        }
        if (knows_us &&
            hints_at(knock->dialler_name, knock, name, em_fold_case(name, parties[i].name)))
            *party = i;
    }
    return !knows_us ? OTHER_DOOR_KEY : *party >= 0 ? OTHER_DIALLER_KEY : UNLISTED;
}

em_greeting_result em_greeting_reply(em_greeting *greeting, const em_membership *own,
                                     const em_knock *knock, em_reply *reply, em_error *error)
{
    int party = -1;
    refusal why = recognise(own, knock, &party);
    if (memcmp(knock->magic, MAGIC, sizeof knock->magic) != 0 || knock->version != VERSION ||
        knock->purpose != own->purpose)
        why = OTHER_SERVICE;
    memset(reply, 0, sizeof *reply);
    memcpy(reply->magic, MAGIC, sizeof reply->magic);
    greeting->state = (em_channel_state){.party = party};
    if (party >= 0) {
        em_handshake_terms terms = begin(greeting, own, party, knock->roster_hash);
        if (why == WELCOME && !em_handshake_answer(&greeting->session, &terms, knock->hello,
                                                   &greeting->state.lane, reply->answer))
            why = UNPROVEN;
    }
    reply->refusal = (uint8_t)why;
    if (why != WELCOME)
        return refuse(greeting, why, true, error);
    seal_offer(greeting, &reply->confirmation);
    return EM_GREETING_OK;
}

em_greeting_result em_greeting_confirm(em_greeting *greeting, em_reply *reply,
                                       em_confirmation *confirmation, em_error *error)
{
    if (memcmp(reply->magic, MAGIC, sizeof reply->magic) != 0 || reply->refusal > UNPROVEN)
        return refuse(greeting, OTHER_SERVICE, false, error);
    if (reply->refusal != WELCOME)
        return refuse(greeting, reply->refusal, false, error);
    if (!em_handshake_finish(&greeting->session, reply->answer) ||
        !open_offer(greeting, &reply->confirmation))
        return refuse(greeting, UNPROVEN, false, error);
    seal_offer(greeting, confirmation);
    return conclude(greeting, error);
}

em_greeting_result em_greeting_admit(em_greeting *greeting, em_confirmation *confirmation,
                                     em_error *error)
{
    return open_offer(greeting, confirmation) ? conclude(greeting, error)
                                              : refuse(greeting, UNPROVEN, true, error);
}
