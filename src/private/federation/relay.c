#include "private/federation/relay.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "net/tcp/liveness.h"

#define BUFFER_BYTES 65536
#define POLL_MILLISECONDS 500
#define FAREWELL_SECONDS 5.0

/* A socket, and what it has received for its partner. Ends 2i and 2i + 1 are partners. */
typedef struct {
    int fd;
    bool has_ended;
    size_t start, stop;
    em_liveness liveness;
    char bytes[BUFFER_BYTES];
} end;

struct em_relay {
    pthread_t thread;
    bool is_running;
    _Atomic double deadline;
    int count, timeout_seconds;
    struct pollfd *sockets;
    end ends[];
};

em_relay *em_relay_new(int most_pairs, int timeout_seconds)
{
    em_relay *relay = calloc(1, sizeof *relay + 2 * (size_t)most_pairs * sizeof(end));
    if (!relay || !(relay->sockets = calloc(2 * (size_t)most_pairs, sizeof(struct pollfd)))) {
        free(relay);
        return NULL;
    }
    relay->deadline = INFINITY;
    relay->timeout_seconds = timeout_seconds;
    return relay;
}

void em_relay_add(em_relay *relay, int inner, int outer)
{
    em_socket_watch(inner, relay->timeout_seconds);
    em_socket_watch(outer, relay->timeout_seconds);
    relay->ends[relay->count++].fd = inner;
    relay->ends[relay->count++].fd = outer;
}

static bool must_wait(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

/* What cannot be delivered is dropped, so that its sender goes on to read why. */
static void forward(end *from, const end *to)
{
    if (from->start == from->stop && !from->has_ended) {
        ssize_t received = recv(from->fd, from->bytes, sizeof from->bytes, 0);
        from->start = 0;
        from->stop = received > 0 ? (size_t)received : 0;
        from->has_ended = received <= 0 && !must_wait(received);
        if (from->has_ended)
            (void)shutdown(to->fd, SHUT_WR);
    }
    if (from->start < from->stop) {
        ssize_t sent =
            send(to->fd, from->bytes + from->start, from->stop - from->start, MSG_NOSIGNAL);
        if (!must_wait(sent))
            from->start = sent > 0 ? from->start + (size_t)sent : from->stop;
    }
}

/* Returns false once every socket has ended. */
static bool await_work(em_relay *relay)
{
    bool is_open = false;
    for (int i = 0; i < relay->count; i++) {
        const end *own = &relay->ends[i], *partner = &relay->ends[i ^ 1];
        short events = (short)((own->start == own->stop && !own->has_ended ? POLLIN : 0) |
                               (partner->start < partner->stop ? POLLOUT : 0));
        relay->sockets[i] = (struct pollfd){events ? own->fd : -1, events, 0};
        is_open |= events != 0;
    }
    if (is_open)
        (void)poll(relay->sockets, (nfds_t)relay->count, POLL_MILLISECONDS);
    return is_open;
}

static void *run(void *argument)
{
    em_relay *relay = argument;
    while (em_now_coarse() < relay->deadline && await_work(relay)) {
        for (int i = 0; i < relay->count; i++) {
            end *own = &relay->ends[i];
            if (relay->sockets[i].revents || relay->sockets[i ^ 1].revents)
                forward(own, &relay->ends[i ^ 1]);
            else if (em_socket_is_dead(&own->liveness, own->fd, relay->timeout_seconds))
                (void)shutdown(own->fd, SHUT_RDWR);
        }
    }
    return NULL;
}

bool em_relay_start(em_relay *relay)
{
    relay->is_running = em_thread_start(&relay->thread, run, relay) == 0;
    return relay->is_running;
}

void em_relay_end(em_relay *relay)
{
    if (!relay)
        return;
    relay->deadline = em_now_coarse() + FAREWELL_SECONDS;
    if (relay->is_running)
        pthread_join(relay->thread, NULL);
    for (int i = 0; i < relay->count; i++)
        close(relay->ends[i].fd);
    free(relay->sockets);
    free(relay);
}
