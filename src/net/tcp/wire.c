/* The tcp wire: one non-blocking socket per stream, under epoll.
 *
 * Epoll adds about a twentieth to a small message's time. So a stream that has had most of the
 * recent traffic becomes the favourite: it leaves the epoll set, and is polled beside it. */
#include "net/wire.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "net/tcp/address.h"
#include "net/tcp/listener.h"
#include "net/tcp/liveness.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define EVENTS_MAX 64
#define POLLERS 2

/* How many reports a stream must be ahead of all others together to become the favourite. */
#define FAVOURITE_LEAD 64

/* There is no favourite for this many polls after someone has asked for the descriptor. */
#define POLLS_FOR_SLEEPER 4096

typedef struct tcp_stream tcp_stream;

typedef struct {
    int listeners[2], listener_count; /* the second comes when the wire is widened */
    int pollers[POLLERS];             /* by em_wake_for */
    int timeout_seconds;
    em_interfaces interfaces;

    tcp_stream *leader; /* in a majority vote of the reports */
    int lead;
    tcp_stream *favourite;        /* the leader, or NULL */
    atomic_int polls_for_sleeper; /* who needs every stream in the epoll set */
} tcp_wire;

struct tcp_stream {
    em_stream base;
    tcp_wire *wire;
    int fd;
    bool awaits_room, is_settled;
    uint32_t events[POLLERS]; /* that each is watching for */
    em_liveness liveness;
};

static int watch_for(tcp_stream *stream, em_wake_for poller, uint32_t events)
{
    uint32_t before = stream->events[poller];
    if (events == before)
        return 0;
    int operation = !before ? EPOLL_CTL_ADD : events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    if (epoll_ctl(stream->wire->pollers[poller], operation, stream->fd,
                  &(struct epoll_event){.events = events, .data.ptr = stream}) != 0)
        return -1;
    stream->events[poller] = events;
    return 0;
}

static int watch(tcp_stream *stream)
{
    uint32_t room = stream->awaits_room ? EPOLLOUT : 0;
    if (watch_for(stream, EM_WAKE_FOR_ALL,
                  stream == stream->wire->favourite ? 0 : EPOLLIN | room) != 0)
        return -1;
    return watch_for(stream, EM_WAKE_WITHOUT_MESSAGES, stream->is_settled ? room : EPOLLIN | room);
}

static int start_listening(tcp_wire *wire, const em_wire_options *options, em_address *own,
                           em_error *error)
{
    em_interfaces_free(&wire->interfaces);
    if (em_interfaces_find(&wire->interfaces, options, error) != 0)
        return -1;
    int listener = em_tcp_listen(&wire->interfaces, options, own, error);
    if (listener < 0)
        return -1;
    wire->listeners[wire->listener_count++] = listener;
    for (int i = 0; i < POLLERS; i++) {
        struct epoll_event event = {.events = EPOLLIN, .data.ptr = NULL};
        if ((wire->pollers[i] < 0 && (wire->pollers[i] = epoll_create1(EPOLL_CLOEXEC)) < 0) ||
            epoll_ctl(wire->pollers[i], EPOLL_CTL_ADD, listener, &event) != 0)
            return em_tcp_fail_to_listen(&wire->interfaces, error);
    }
    return 0;
}

static void tcp_stop(em_wire *base)
{
    tcp_wire *wire = (tcp_wire *)base;
    for (int i = 0; i < wire->listener_count; i++)
        close(wire->listeners[i]);
    for (int i = 0; i < POLLERS && wire->pollers[i] >= 0; i++)
        close(wire->pollers[i]);
    em_interfaces_free(&wire->interfaces);
    free(wire);
}

static em_wire *tcp_start(const em_wire_options *options, em_address *own, em_error *error)
{
    tcp_wire *wire = malloc(sizeof *wire);
    if (!wire) {
        em_fail(error, "out of memory for the tcp wire. Raise the limit (ulimit -v).");
        return NULL;
    }
    *wire = (tcp_wire){.pollers = {-1, -1}, .timeout_seconds = options->timeout_seconds};
    if (start_listening(wire, options, own, error) == 0)
        return (em_wire *)wire;
    tcp_stop((em_wire *)wire);
    return NULL;
}

static int tcp_widen(em_wire *wire, const em_wire_options *options, em_address *own,
                     em_error *error)
{
    return options->interface[0] ? 0 : start_listening((tcp_wire *)wire, options, own, error);
}

static const char *tcp_interfaces(const em_wire *wire)
{
    return ((const tcp_wire *)wire)->interfaces.names;
}

static void tcp_close(em_stream *base)
{
    tcp_stream *stream = (tcp_stream *)base;
    if (stream == stream->wire->leader) {
        stream->wire->leader = stream->wire->favourite = NULL;
        stream->wire->lead = 0;
    }
    /* A forked child may share the socket, and then closing alone would not unregister it. */
    for (int i = 0; i < POLLERS; i++)
        watch_for(stream, i, 0);
    close(stream->fd);
    free(stream);
}

static em_stream *adopt(tcp_wire *wire, int fd, bool is_connecting)
{
    em_socket_watch(fd, wire->timeout_seconds);
    tcp_stream *stream = malloc(sizeof *stream);
    if (!stream) {
        close(fd);
        return NULL;
    }
    *stream = (tcp_stream){.wire = wire, .fd = fd, .awaits_room = is_connecting};
    if (watch(stream) == 0)
        return &stream->base;
    int error_number = errno;
    tcp_close(&stream->base);
    errno = error_number;
    return NULL;
}

/* Linux gives ECONNREFUSED for a firewall's ICMP rejection too, but then queues that message. */
static void tell_rejection_from_refusal(int fd)
{
    if (errno == ECONNREFUSED)
        errno = recv(fd, NULL, 0, MSG_ERRQUEUE) >= 0 ? EHOSTUNREACH : ECONNREFUSED;
}

static em_stream *tcp_connect(em_wire *base, const em_address *address, int route)
{
    tcp_wire *wire = (tcp_wire *)base;
    em_socket_address target = em_tcp_route(&wire->interfaces, address, route);
    int fd = socket(target.any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0)
        return NULL;
    if (connect(fd, &target.any, sizeof target) == 0 || errno == EINPROGRESS)
        return adopt(wire, fd, true);
    tell_rejection_from_refusal(fd);
    close(fd);
    return NULL;
}

static em_stream *tcp_accept(em_wire *base)
{
    tcp_wire *wire = (tcp_wire *)base;
    int fd = accept4(wire->listeners[0], NULL, NULL, SOCKET_FLAGS);
    if (fd < 0 && errno == EAGAIN && wire->listener_count > 1)
        fd = accept4(wire->listeners[1], NULL, NULL, SOCKET_FLAGS);
    return fd < 0 ? NULL : adopt(wire, fd, false);
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static ssize_t tcp_send(em_stream *base, const void *bytes, size_t size)
{
    tcp_stream *stream = (tcp_stream *)base;
    ssize_t sent = send(stream->fd, bytes, size, MSG_NOSIGNAL);
    if (sent < 0 && !would_block()) {
        tell_rejection_from_refusal(stream->fd);
        return -1;
    }
    bool is_short = sent != (ssize_t)size;
    if (stream->awaits_room != is_short) {
        stream->awaits_room = is_short;
        if (watch(stream) != 0)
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

/* If the kernel has no room for it in the epoll set, it stays the favourite. */
static void demote_favourite(tcp_wire *wire)
{
    tcp_stream *stream = wire->favourite;
    wire->favourite = NULL;
    if (watch(stream) != 0)
        wire->favourite = stream;
}

static void vote_for(tcp_wire *wire, tcp_stream *stream)
{
    if (wire->lead == 0 && !wire->favourite)
        wire->leader = stream;
    if (stream == wire->leader)
        wire->lead += wire->lead < FAVOURITE_LEAD;
    else
        wire->lead -= wire->lead > 0;
}

static void choose_favourite(tcp_wire *wire)
{
    bool has_sleeper = atomic_load_explicit(&wire->polls_for_sleeper, memory_order_relaxed) > 0;
    if (has_sleeper)
        wire->polls_for_sleeper--;
    if (wire->favourite && (wire->lead == 0 || has_sleeper)) {
        demote_favourite(wire);
    } else if (!wire->favourite && wire->leader && wire->lead == FAVOURITE_LEAD && !has_sleeper) {
        wire->favourite = wire->leader;
        watch(wire->favourite);
    }
}

/* Sets `others` if the epoll set has something to report. */
static bool poll_favourite(const tcp_wire *wire, bool *others)
{
    const tcp_stream *stream = wire->favourite;
    struct pollfd sources[] = {{stream->fd, stream->awaits_room ? POLLIN | POLLOUT : POLLIN, 0},
                               {wire->pollers[EM_WAKE_FOR_ALL], POLLIN, 0}};
    poll(sources, 2, 0);
    *others = sources[1].revents != 0;
    return sources[0].revents != 0;
}

static int tcp_poll(em_wire *base, em_stream **ready, int capacity)
{
    tcp_wire *wire = (tcp_wire *)base;
    choose_favourite(wire);
    int count = 0;
    bool others = true;
    if (wire->favourite && poll_favourite(wire, &others))
        ready[count++] = &wire->favourite->base;
    struct epoll_event events[EVENTS_MAX];
    int room = capacity - count < EVENTS_MAX ? capacity - count : EVENTS_MAX;
    int found = others ? epoll_wait(wire->pollers[EM_WAKE_FOR_ALL], events, room, 0) : 0;
    for (int i = 0; i < found; i++)
        ready[count++] = events[i].data.ptr;
    for (int i = 0; i < count; i++)
        vote_for(wire, (tcp_stream *)ready[i]);
    return count;
}

static bool tcp_is_dead(em_stream *base)
{
    tcp_stream *stream = (tcp_stream *)base;
    return em_socket_is_dead(&stream->liveness, stream->fd, stream->wire->timeout_seconds);
}

static int tcp_descriptor(em_wire *base, em_wake_for what)
{
    tcp_wire *wire = (tcp_wire *)base;
    if (what == EM_WAKE_FOR_ALL)
        wire->polls_for_sleeper = POLLS_FOR_SLEEPER;
    return wire->pollers[what];
}

static void tcp_settle(em_stream *base)
{
    tcp_stream *stream = (tcp_stream *)base;
    stream->is_settled = true;
    watch(stream);
}

static void tcp_coalesce(em_stream *base, bool is_on)
{
    setsockopt(((tcp_stream *)base)->fd, IPPROTO_TCP, TCP_NODELAY, &(int){!is_on}, sizeof(int));
}

static void tcp_acknowledge(em_stream *base)
{
    setsockopt(((tcp_stream *)base)->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

const em_wire_type em_wire_tcp = {.name = "tcp",
                                  .start = tcp_start,
                                  .stop = tcp_stop,
                                  .interfaces = tcp_interfaces,
                                  .widen = tcp_widen,
                                  .count_routes = em_tcp_count_routes,
                                  .connect = tcp_connect,
                                  .accept = tcp_accept,
                                  .close = tcp_close,
                                  .send = tcp_send,
                                  .receive = tcp_receive,
                                  .poll = tcp_poll,
                                  .is_dead = tcp_is_dead,
                                  .descriptor = tcp_descriptor,
                                  .settle = tcp_settle,
                                  .coalesce = tcp_coalesce,
                                  .acknowledge = tcp_acknowledge};
