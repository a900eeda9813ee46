#include "net/port/meeting.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/bytes.h"

#define BODY_MAX_BYTES ((size_t)8 << 10)

bool em_port_meeting_begin(em_port_meeting *meeting, int socket, int timeout_seconds)
{
    *meeting = (em_port_meeting){.socket = socket,
                                 .session = em_secret_alloc(sizeof(em_session)),
                                 .timeout_seconds = timeout_seconds};
    em_socket_watch(socket, timeout_seconds);
    if (!meeting->session)
        close(socket);
    return meeting->session != NULL;
}

void em_port_meeting_end(em_port_meeting *meeting)
{
    close(meeting->socket);
    em_secret_free(meeting->session, sizeof(em_session));
}

static ssize_t zero_if_blocked(ssize_t moved)
{
    return moved < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : moved;
}

ssize_t em_port_meeting_write_some(const em_port_meeting *meeting, const void *bytes, size_t size)
{
    return zero_if_blocked(send(meeting->socket, bytes, size, MSG_NOSIGNAL));
}

ssize_t em_port_meeting_read_some(const em_port_meeting *meeting, void *bytes, size_t size)
{
    ssize_t got = recv(meeting->socket, bytes, size, 0);
    if (got == 0)
        errno = EPIPE;
    return got == 0 ? -1 : zero_if_blocked(got);
}

static int move_all(em_port_meeting *meeting, short direction, uint8_t *bytes, size_t size,
                    const em_waiter *waiter, em_error *error)
{
    while (size > 0) {
        ssize_t moved = direction == POLLIN ? em_port_meeting_read_some(meeting, bytes, size)
                                            : em_port_meeting_write_some(meeting, bytes, size);
        if (moved < 0)
            return em_fail(error,
                           "the other side has left the port (%s): it closed the port, gave up or "
                           "failed. Look for its own error.",
                           errno == EPIPE ? "end of stream" : strerror(errno));
        if (em_socket_is_dead(&meeting->liveness, meeting->socket, meeting->timeout_seconds))
            return em_fail(error, "the host at the port's other end no longer answers.");
        struct pollfd source = {meeting->socket, direction, 0};
        if (moved == 0 && !waiter->wait(waiter->context, &source, 1, error))
            return -1;
        bytes += moved;
        size -= (size_t)moved;
    }
    return 0;
}

int em_port_meeting_read(em_port_meeting *meeting, void *bytes, size_t size,
                         const em_waiter *waiter, em_error *error)
{
    return move_all(meeting, POLLIN, bytes, size, waiter, error);
}

int em_port_meeting_send(em_port_meeting *meeting, const void *bytes, size_t size,
                         const em_waiter *waiter, em_error *error)
{
    uint8_t frame[BODY_MAX_BYTES + EM_RECORD_OVERHEAD];
    size_t done = 0;
    do {
        em_record record = {.size = em_min_size(size - done, BODY_MAX_BYTES),
                            .frame = frame,
                            .plain = (uint8_t *)bytes + done};
        em_record_seal_next(&meeting->session->send, &record);
        if (move_all(meeting, POLLOUT, frame, record.size + EM_RECORD_OVERHEAD, waiter, error))
            return -1;
        done += record.size;
    } while (done < size);
    return 0;
}

bool em_port_meeting_open(em_port_meeting *meeting, uint8_t *frame, void *bytes, size_t size)
{
    em_record record = {.plain = bytes};
    return em_record_parse(&record, frame) && record.kind == EM_RECORD_MESSAGE &&
           record.size == size && em_record_open_next(&meeting->session->receive, &record);
}

int em_port_meeting_receive(em_port_meeting *meeting, void *bytes, size_t size,
                            const em_waiter *waiter, em_error *error)
{
    uint8_t frame[BODY_MAX_BYTES + EM_RECORD_OVERHEAD];
    size_t done = 0;
    do {
        size_t part = em_min_size(size - done, BODY_MAX_BYTES);
        if (em_port_meeting_read(meeting, frame, part + EM_RECORD_OVERHEAD, waiter, error))
            return -1;
        if (!em_port_meeting_open(meeting, frame, (uint8_t *)bytes + done, part))
            return em_fail(error, "authentication failed at the port: the network changed data. "
                                  "Check the path between the hosts for tampering.");
        done += part;
    } while (done < size);
    return 0;
}
