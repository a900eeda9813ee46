#include "pm/hydra/stdin.h"

#include "demux.h"
#include "pm/hydra/control.h"
#include "pmiserv_common.h"

static char block[HYD_TMPBUF_SIZE];
static int block_size, delivered;

/* An error ends the input and nothing else: a job that was moved to the background gets EIO. */
static HYD_status send_block(int fd, HYD_event_t events, void *argument)
{
    (void)events;
    const struct HYD_proxy *proxy = argument;
    ssize_t size = read(fd, block, sizeof block);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return HYD_SUCCESS;
    em_control_send(proxy->control_fd, 0, CMD_STDIN, block, size > 0 ? (size_t)size : 0);
    return HYDT_dmx_deregister_fd(fd);
}

HYD_status em_stdin_send_next(struct HYD_proxy *proxy)
{
    int fd = STDIN_FILENO, is_readable = 0;
    if (HYDT_dmx_stdin_valid(&is_readable) == HYD_SUCCESS && is_readable)
        return HYDT_dmx_register_fd(1, &fd, HYD_POLLIN, proxy, send_block);
    em_control_send(proxy->control_fd, 0, CMD_STDIN, NULL, 0);
    return HYD_SUCCESS;
}

/* With no SIGPIPE, which would make the proxy kill its ranks. */
static ssize_t write_quietly(int fd, const void *bytes, size_t size)
{
    struct sigaction ignore = {.sa_handler = SIG_IGN}, before;
    sigaction(SIGPIPE, &ignore, &before);
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
    sigaction(SIGPIPE, &before, NULL);
    return written;
}

/* If the rank has closed its input, nothing more is asked for. */
static HYD_status fill_pipe(int pipe, HYD_event_t events, void *control)
{
    (void)events;
    ssize_t size = write_quietly(pipe, block + delivered, (size_t)(block_size - delivered));
    delivered += size > 0 ? (int)size : 0;
    if (delivered == block_size)
        em_control_send((int)(intptr_t)control, 0, CMD_STDIN, NULL, 0);
    else if (size >= 0 || errno == EAGAIN)
        return HYD_SUCCESS;
    return HYDT_dmx_deregister_fd(pipe);
}

HYD_status em_stdin_deliver(int control, int size, int *pipe)
{
    if (!em_control_read(control, block, size, sizeof block))
        return HYD_SOCK_ERROR;
    block_size = size;
    delivered = 0;
    if (size > 0)
        return HYDT_dmx_register_fd(1, pipe, HYD_POLLOUT, (void *)(intptr_t)control, fill_pipe);
    close(*pipe);
    *pipe = HYD_FD_CLOSED;
    return HYD_SUCCESS;
}
