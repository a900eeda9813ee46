/* A meeting: the sealed TCP connection on which the roots of two groups introduce them. It is TCP
 * on every wire, since other addresses do not fit a port's name. This file alone writes to it. */
#ifndef EM_NET_PORT_MEETING_H
#define EM_NET_PORT_MEETING_H

#include <poll.h>
#include <sys/types.h>

#include "net/tcp/liveness.h"
#include "protocol/handshake.h"

/* Does the caller's own work, and may sleep briefly unless one of `sources` is ready. Returns false
 * to give up, having filled `error`. */
typedef struct {
    bool (*wait)(void *context, struct pollfd *sources, int count, em_error *error);
    void *context;
} em_waiter;

typedef struct {
    int socket;
    em_session *session;
    int timeout_seconds;
    em_liveness liveness;
} em_port_meeting;

/* Takes over the socket. If there is no memory, it closes that and returns false. */
EM_MUST_CHECK bool em_port_meeting_begin(em_port_meeting *meeting, int socket, int timeout_seconds);
void em_port_meeting_end(em_port_meeting *meeting);

/* For the handshake. Both return how many bytes moved, or -1 with errno set once the stream has
 * ended. */
ssize_t em_port_meeting_write_some(const em_port_meeting *meeting, const void *bytes, size_t size);
ssize_t em_port_meeting_read_some(const em_port_meeting *meeting, void *bytes, size_t size);
EM_MUST_CHECK int em_port_meeting_read(em_port_meeting *meeting, void *bytes, size_t size,
                                       const em_waiter *waiter, em_error *error);

/* After the handshake, `size` bytes go as one record, or several if they must. The receiver has to
 * know the size. */
EM_MUST_CHECK int em_port_meeting_send(em_port_meeting *meeting, const void *bytes, size_t size,
                                       const em_waiter *waiter, em_error *error);
EM_MUST_CHECK int em_port_meeting_receive(em_port_meeting *meeting, void *bytes, size_t size,
                                          const em_waiter *waiter, em_error *error);

/* Opens a whole frame into `bytes`. Returns false unless it is authentic and has that size. */
EM_MUST_CHECK bool em_port_meeting_open(em_port_meeting *meeting, uint8_t *frame, void *bytes,
                                        size_t size);

#endif
