/* How a visitor and a port show each other that they hold a common key.
 *
 *   visitor   knock, with a hello for each key that it has  -->
 *                                                           <--  reply, with the answer to one
 *             an empty record                               -->
 *
 * Each hello is Noise's NNpsk0. MUNGE's key is one that the visitor draws, and sends in a
 * credential that only the same user can read or have made. */
#ifndef EM_NET_PORT_KNOCK_H
#define EM_NET_PORT_KNOCK_H

#include "keys/munge.h"
#include "net/port/name.h"
#include "protocol/handshake.h"

typedef enum { EM_BY_FAMILY, EM_BY_KEY_FILE, EM_BY_MUNGE, EM_KEY_KINDS } em_key_kind;

typedef struct {
    const uint8_t *family_key; /* of all jobs that have been spawned from one */
    const char *key_file;      /* MPIR_CVAR_ENCRYPT_KEY_FILE */
    em_wire_options wire;
} em_port_config;

typedef struct {
    uint8_t id[EM_PORT_ID_BYTES];
    uint8_t hellos[EM_KEY_KINDS][EM_HELLO_BYTES]; /* zeros for a key that the visitor lacks */
    char credential[EM_CREDENTIAL_MAX_BYTES];
} em_knock;

typedef struct {
    uint8_t id[EM_PORT_ID_BYTES];
    uint8_t kind; /* of the key that was answered, or EM_KEY_KINDS for a refusal */
    uint8_t answer[EM_ANSWER_BYTES];
} em_reply;

void em_family_mark(uint8_t mark[EM_FAMILY_MARK_BYTES], const em_port_config *config,
                    const uint8_t id[EM_PORT_ID_BYTES]);

/* `sessions` gets the state of each hello. */
void em_knock_make(em_knock *knock, em_session sessions[EM_KEY_KINDS], const em_port_config *config,
                   const em_port_name *name);

/* The knock's id must have been checked. Returns false if the reply is a refusal. */
bool em_knock_answer(em_knock *knock, em_session *session, const em_port_config *config,
                     em_reply *reply);

/* True if this process has a key that a job of another family could have too. */
bool em_knock_can_admit_others(const em_port_config *config);

/* Returns em_fail() for a refusal, with the cure that fits this process. */
int em_knock_explain_refusal(const em_port_config *config, em_error *error);

#endif
