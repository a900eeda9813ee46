/* What one end needs to make channels. */
#ifndef EM_NET_PARTY_MEMBERSHIP_H
#define EM_NET_PARTY_MEMBERSHIP_H

#include "keys/identity.h"
#include "protocol/handshake.h"

/* The pointers must stay valid while a dial or a door uses them. */
typedef struct {
    const em_roster *roster;
    const em_identity *identity;
    int party; /* what em_identity_find returned */
    em_purpose purpose;
    int timeout_seconds; /* a shorter outage ends no channel; at least 1 */
} em_membership;

#endif
