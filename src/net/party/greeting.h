/* The three messages that open a channel. docs/protocol-parties.md has their formats.
 *
 *   dialler                                  door
 *   em_greeting_knock   -- knock -->         em_greeting_reply
 *   em_greeting_confirm <-- reply --
 *                       -- confirmation -->  em_greeting_admit
 *
 * Both ends bind the dialler's roster into the handshake, and only then compare their own. So a
 * party with another roster is known for certain, where one with another key is only a suspect. */
#ifndef EM_NET_PARTY_GREETING_H
#define EM_NET_PARTY_GREETING_H

#include "net/party/channel.h"
#include "net/party/membership.h"

#define EM_HINT_BYTES 16

typedef struct {
    uint8_t roster_hash[EM_HASH_BYTES], random[EM_KEY_BYTES];
} em_greeting_offer;

typedef struct {
    uint8_t frame[EM_RECORD_OVERHEAD + sizeof(em_greeting_offer)];
} em_confirmation;

typedef struct {
    uint8_t magic[6], version, purpose;
    uint8_t roster_hash[EM_HASH_BYTES];
    /* Salted hashes, which only someone who knows the name or the key can recognise. */
    uint8_t dialler_name[EM_HINT_BYTES], dialler_key[EM_HINT_BYTES], door_key[EM_HINT_BYTES];
    uint8_t hello[EM_HELLO_BYTES];
} em_knock;

typedef struct {
    uint8_t magic[6], refusal; /* the rest is zeros if it is set */
    uint8_t answer[EM_ANSWER_BYTES];
    em_confirmation confirmation;
} em_reply;

/* One end of one attempt. Keep it in em_secret_alloc memory. */
typedef struct {
    em_session session;
    em_greeting_offer own, other;
    em_channel_state state; /* whole once the greeting has succeeded; its party is -1 if unknown */
} em_greeting;

typedef enum {
    EM_GREETING_OK,
    EM_GREETING_OTHER_ROSTER, /* the other end has proved who it is */
    EM_GREETING_REFUSED       /* it has not */
} em_greeting_result;

/* Each fills `error` unless it returns EM_GREETING_OK. */
void em_greeting_knock(em_greeting *greeting, const em_membership *own, int party, uint32_t lane,
                       em_knock *knock);

/* Send `reply` whatever it returns. */
em_greeting_result em_greeting_reply(em_greeting *greeting, const em_membership *own,
                                     const em_knock *knock, em_reply *reply, em_error *error);

/* Send `confirmation` unless it returns EM_GREETING_REFUSED. */
em_greeting_result em_greeting_confirm(em_greeting *greeting, em_reply *reply,
                                       em_confirmation *confirmation, em_error *error);

em_greeting_result em_greeting_admit(em_greeting *greeting, em_confirmation *confirmation,
                                     em_error *error);

#endif
