/* The tcp wire: one non-blocking socket per stream, under epoll. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "net/tcp/address.h"
#include "net/tcp/liveness.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define EVENTS_MAX 64

typedef struct {
    em_stream base;
    int fd;
    bool awaits_room;
} tcp_stream;

static int listener = -1, poller = -1;
static int timeout_seconds;

static int watch(int fd, int operation, tcp_stream *stream)
{
    struct epoll_event event = {.events = EPOLLIN | (stream && stream->awaits_room ? EPOLLOUT : 0),
                                .data.ptr = stream};
    return epoll_ctl(poller, operation, fd, &event);
}

static int listen_on(em_socket_address *address)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    socklen_t size = sizeof *address;
    if (bind(fd, &address->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;
    close(fd);
    return -1;
}

static int tcp_start(const em_wire_options *options, em_address *own, em_error *error)
{
    if (em_tcp_find_interfaces(options, error) != 0)
        return -1;
    timeout_seconds = options->timeout_seconds;
    em_socket_address address = em_tcp_listen_address();
    int port = options->port_low;
    do {
        address.v4.sin_port = htons((uint16_t)port); /* IPv6 keeps it in the same place */
        listener = listen_on(&address);
    } while (listener < 0 && errno == EADDRINUSE && port++ < options->port_high);
    if (listener < 0 && errno == EADDRINUSE)
        return em_fail(error,
                       "every port from %d to %d is taken. Each rank on a host needs its own: "
                       "widen MPIR_CVAR_PORT_RANGE.",
                       options->port_low, options->port_high);
    if (listener < 0 || (poller = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        watch(listener, EPOLL_CTL_ADD, NULL) != 0)
        return em_fail(error,
                       "cannot listen on %s: %s. Check MPIR_CVAR_PORT_RANGE, and the limit on file "
                       "descriptors (ulimit -n).",
                       em_tcp_interface_names(), strerror(errno));
    em_tcp_make_address(ntohs(address.v4.sin_port), own);
    return 0;
}

static void tcp_stop(void)
{
    close(listener);
    close(poller);
}

static em_stream *adopt(int fd, bool connecting)
{
    em_socket_watch(fd, timeout_seconds);
    tcp_stream *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (tcp_stream){.fd = fd, .awaits_room = connecting};
        if (watch(fd, EPOLL_CTL_ADD, stream) == 0)
            return &stream->base;
    }
    free(stream);
    close(fd);
    return NULL;
}

static em_stream *tcp_connect(const em_address *address, int route)
{
    em_socket_address target = em_tcp_route(address, route);
    int fd = socket(target.any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0)
        return NULL;
    if (connect(fd, &target.any, sizeof target) == 0 || errno == EINPROGRESS)
        return adopt(fd, true);
    close(fd);
    return NULL;
}

static em_stream *tcp_accept(void)
{
    int fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);
    return fd < 0 ? NULL : adopt(fd, false);
}

static void tcp_close(em_stream *base)
{
    tcp_stream *stream = (tcp_stream *)base;
    /* A forked child may share the socket, and then closing alone would not unregister it. */
    epoll_ctl(poller, EPOLL_CTL_DEL, stream->fd, NULL);
    close(stream->fd);
    free(stream);
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static ssize_t tcp_send(em_stream *base, const void *bytes, size_t size)
{
    tcp_stream *stream = (tcp_stream *)base;
    ssize_t sent = send(stream->fd, bytes, size, MSG_NOSIGNAL);
    if (sent < 0 && !would_block())
        return -1;
    bool is_short = sent != (ssize_t)size;
    if (stream->awaits_room != is_short) {
        stream->awaits_room = is_short;
        if (watch(stream->fd, EPOLL_CTL_MOD, stream) != 0)
            return -1;
    }
    return sent < 0 ? 0 : sent;
}

static ssize_t tcp_receive(em_stream *base, void *bytes, size_t size)
{
    ssize_t got = recv(((tcp_stream *)base)->fd, bytes, size, 0);
    if (got == 0) {
        errno = EPIPE;
        return -1;
    }
    return got < 0 && would_block() ? 0 : got;
}

static int tcp_poll(em_stream **ready, int capacity)
{
    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(poller, events, capacity < EVENTS_MAX ? capacity : EVENTS_MAX, 0);
    for (int i = 0; i < count; i++)
        ready[i] = events[i].data.ptr;
    return count < 0 ? 0 : count;
}

static bool tcp_is_dead(em_stream *base)
{
    return em_socket_is_dead(((tcp_stream *)base)->fd, timeout_seconds);
}

const em_wire em_wire_tcp = {.name = "tcp",
                             .start = tcp_start,
                             .stop = tcp_stop,
                             .describe = em_tcp_interface_names,
                             .count_routes = em_tcp_count_routes,
                             .connect = tcp_connect,
                             .accept = tcp_accept,
                             .close = tcp_close,
                             .send = tcp_send,
                             .receive = tcp_receive,
                             .poll = tcp_poll,
                             .is_dead = tcp_is_dead};
