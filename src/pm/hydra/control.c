#include "pm/hydra/control.h"

#include "hydra.h"
#include "pm/request.h"
#include "pmiserv_common.h"

static void send_all(int fd, const void *bytes, size_t size)
{
    int sent, closed;
    if (size > 0)
        (void)HYDU_sock_write(fd, bytes, (int)size, &sent, &closed, HYDU_SOCK_COMM_MSGWAIT);
}

void em_control_send(int fd, int proxy_id, int command, const void *body, size_t size)
{
    struct HYD_pmcd_hdr header = {.cmd = command, .buflen = (int)size, .proxy_id = proxy_id};
    send_all(fd, &header, sizeof header);
    send_all(fd, body, size);
}

bool em_control_read(int fd, void *body, int size, size_t room)
{
    int got, closed = 0;
    if (size < 0 || (size_t)size > room)
        return false;
    return size == 0 ||
           (HYDU_sock_read(fd, body, size, &got, &closed, HYDU_SOCK_COMM_MSGWAIT) == HYD_SUCCESS &&
            !closed);
}

void em_control_send_request(int fd, int proxy_id, int asker, const char *text)
{
    em_control_send(fd, proxy_id, EM_CMD_REQUEST, &asker, sizeof asker);
    (void)em_frame_send(fd, text);
}

char *em_control_read_request(int fd, int size, int *asker)
{
    return em_control_read(fd, asker, size, sizeof *asker) ? em_frame_receive(fd) : NULL;
}

ssize_t em_control_write(int fd, const void *bytes, size_t size)
{
    if (fd == HYD_FD_CLOSED)
        return (ssize_t)size;
    if (fd <= STDERR_FILENO)
        return write(fd, bytes, size);
    ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == ENOTSOCK)
        return write(fd, bytes, size);
    return sent < 0 && (errno == EPIPE || errno == ECONNRESET) ? (ssize_t)size : sent;
}
