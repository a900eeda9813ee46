/* A connection's way out. Only output.c writes into a peer's `out` buffer or hands it to the wire,
 * and all that it writes there is sealed before the call returns. */
#ifndef EM_NET_OUTPUT_H
#define EM_NET_OUTPUT_H

#include "net/state.h"

static inline bool em_outgoing_is_announced(const em_outgoing *item)
{
    return item->type == EM_ENVELOPE_ANNOUNCE || item->type == EM_ENVELOPE_ANNOUNCE_CONCEALED;
}

/* Both add to peer->out, which must have room. */
void em_output_seal_envelope(em_peer *peer, em_outgoing *item);
void em_output_seal_chunk(em_peer *peer, em_outgoing *item);

/* Returns how many bytes the wire took. Once it has them all, peer->out is NULL. */
size_t em_output_write(em_peer *peer);

#endif
