/* A packet costs its sender several times what a small message's sealing does. So when small
 * messages to one peer follow each other closely and get no answer, the wire may hold each until
 * the one before it is acknowledged, and send those that gather meanwhile together.
 *
 * Their envelopes ask the peer to acknowledge as soon as it reads. A message is then at most one
 * round trip late, even if its sender has gone back to computing. */
#ifndef EM_NET_COALESCE_H
#define EM_NET_COALESCE_H

#include "net/state.h"

/* After a message of `size` bytes has been written at once. */
void em_coalesce_note_sent(em_peer *peer, uint64_t size);

/* After something from the peer has been read and opened. */
void em_coalesce_note_received(em_peer *peer);

#endif
