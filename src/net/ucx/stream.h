/* One stream of the ucx wire: bytes become fragments, which travel under a window. */
#ifndef EM_NET_UCX_STREAM_H
#define EM_NET_UCX_STREAM_H

#include "net/ucx/table.h"

/* With this much waiting to be read, further messages stay in the network. */
#define EM_UCX_UNREAD_MAX_BYTES ((size_t)2 << 20)

/* The same while nothing is being read. Handshakes and sends then wait too, as UCX has one queue.
 */
#define EM_UCX_UNATTENDED_MAX_BYTES ((size_t)64 << 20)

/* After an outage, a retransmission can take as long again, and a little more. A fragment that is
 * later than this is lost. */
static inline int em_ucx_lost_after_seconds(const em_ucx_wire *wire)
{
    return 2 * wire->timeout_seconds + 3;
}

/* Takes an active message, whose header may be forged. Returns true if the stream keeps `bytes`,
 * which it does only if it `may_hold` them. */
bool em_ucx_stream_take(em_ucx_stream *stream, const em_ucx_header *header, uint8_t *bytes,
                        size_t size, bool may_hold);

/* True if it has bytes, room or an end to report. */
bool em_ucx_stream_has_news(const em_ucx_stream *stream);

/* True if it is closed, and need not wait any longer for its peer to close too. */
bool em_ucx_stream_is_finished(const em_ucx_stream *stream);

/* As net/wire.h says. */
ssize_t em_ucx_stream_send(em_stream *base, const void *bytes, size_t size);
ssize_t em_ucx_stream_receive(em_stream *base, void *bytes, size_t size);
void em_ucx_stream_close(em_stream *base);
bool em_ucx_stream_is_dead(em_stream *base);

#endif
