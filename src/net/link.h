/* One link's handshake.
 *
 *   connector:  hello -->        READY -->
 *   listener:        <-- answer           <-- READY
 *
 * A listener touches no peer before the connector's READY verifies, and a connector sends nothing
 * before the listener's. So until then either may drop the link, and no message is lost. */
#ifndef EM_NET_LINK_H
#define EM_NET_LINK_H

#include "net/state.h"

typedef enum {
    EM_STEP_NONE,   /* no byte could move */
    EM_STEP_MADE,   /* and more are to come */
    EM_STEP_PROVEN, /* the far end's READY has verified */
    EM_STEP_FORGED, /* what the link awaits has come, and does not verify */
    EM_STEP_ENDED   /* the stream has ended, and errno says why */
} em_link_step;

/* Both take over the stream. */
em_link *em_link_new_outgoing(em_net *net, em_stream *stream, em_peer_id listener);
em_link *em_link_new_incoming(em_net *net, em_stream *stream);
void em_link_free(em_link *link);

em_link_step em_link_advance(em_link *link);

/* A listener's last step, on a link that is proven. Returns false if the stream has ended. */
EM_MUST_CHECK bool em_link_send_ready(em_link *link);

static inline bool em_link_is_outgoing(const em_link *link)
{
    return link->stage <= EM_LINK_AWAITS_ACCEPT;
}

static inline double em_link_polled_seconds(const em_link *link)
{
    return link->net->polled.seconds - link->polled_at_start;
}

#endif
