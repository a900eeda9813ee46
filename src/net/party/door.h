/* A party's one open port. Callers that have proved nothing cost bounded memory, and are dropped.
 */
#ifndef EM_NET_PARTY_DOOR_H
#define EM_NET_PARTY_DOOR_H

#include "net/party/channel.h"
#include "net/party/membership.h"

typedef struct em_door em_door;

/* Whether the party's address is one of this host's. */
bool em_party_is_here(const em_party *party);

/* Listens at this party's address, if that is localhost or a numeric one of this host. Otherwise,
 * as behind a router that forwards the port, it listens on all of this host's. Returns NULL and
 * fills `error` on failure. */
em_door *em_door_open(const em_membership *own, em_error *error);

/* NULL is allowed. */
void em_door_close(em_door *door);

/* Readable while em_door_next has work. */
int em_door_descriptor(const em_door *door);

typedef enum {
    EM_CALLER_NONE,
    EM_CALLER_ADMITTED,     /* `fd` and `state`, for em_channel_open, are now the caller's */
    EM_CALLER_OTHER_ROSTER, /* state->party has proved who it is, and has another roster */
    EM_CALLER_DOUBTFUL      /* was refused, and may have been state->party: anyone could say so */
} em_caller;

/* Does what it can without blocking, and returns the next thing to report. For a caller that is not
 * admitted, `error` names the party and the cause. Strangers are not reported. */
em_caller em_door_next(em_door *door, int *fd, em_channel_state *state, em_error *error);

#endif
