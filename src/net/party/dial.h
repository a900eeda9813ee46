/* Calling a party at its roster address, again and again until it answers. */
#ifndef EM_NET_PARTY_DIAL_H
#define EM_NET_PARTY_DIAL_H

#include <poll.h>

#include "net/party/channel.h"
#include "net/party/membership.h"

typedef struct em_party_dial em_party_dial;

/* `party` must have an address. Returns NULL if memory runs out. */
em_party_dial *em_party_dial_start(const em_membership *own, int party, uint32_t lane);

/* Blocks only to look a name up. Returns
 *   1          with the socket and the state for em_channel_open, which are now the caller's;
 *   0          while trying: `error` then says why it has not succeeded, for a caller that gives
 * up; em_fail()  if the party refuses, holds another key or has another roster. Call it only while
 * it returns 0. */
int em_party_dial_advance(em_party_dial *dial, int *fd, em_channel_state *state, em_error *error);

/* What to wait for, for 50 ms at most. Between attempts its descriptor is -1, which poll skips. */
struct pollfd em_party_dial_awaits(const em_party_dial *dial);

/* NULL is allowed. */
void em_party_dial_end(em_party_dial *dial);

#endif
