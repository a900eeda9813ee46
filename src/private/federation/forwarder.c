#include "private/federation/forwarder.h"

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

struct em_forwarder {
    pthread_t thread;
    bool is_running;
    _Atomic double deadline;
    int count, timeout_seconds;
    struct pollfd *sockets;
    end ends[];
};

em_forwarder *em_forwarder_new(int most_pairs, int timeout_seconds)
{
    em_forwarder *forwarder = calloc(1, sizeof *forwarder + 2 * (size_t)most_pairs * sizeof(end));
    if (!forwarder ||
        !(forwarder->sockets = calloc(2 * (size_t)most_pairs, sizeof(struct pollfd)))) {
        free(forwarder);
        return NULL;
    }
    forwarder->deadline = INFINITY;
    forwarder->timeout_seconds = timeout_seconds;
    return forwarder;
}

void em_forwarder_add(em_forwarder *forwarder, int inner, int outer)
{
    em_socket_watch(inner, forwarder->timeout_seconds);
    em_socket_watch(outer, forwarder->timeout_seconds);
    forwarder->ends[forwarder->count++].fd = inner;
    forwarder->ends[forwarder->count++].fd = outer;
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
static bool await_work(em_forwarder *forwarder)
{
    bool is_open = false;
    for (int i = 0; i < forwarder->count; i++) {
        const end *own = &forwarder->ends[i], *partner = &forwarder->ends[i ^ 1];
        short events = (short)((own->start == own->stop && !own->has_ended ? POLLIN : 0) |
                               (partner->start < partner->stop ? POLLOUT : 0));
        forwarder->sockets[i] = (struct pollfd){events ? own->fd : -1, events, 0};
        is_open |= events != 0;
    }
    if (is_open)
        (void)poll(forwarder->sockets, (nfds_t)forwarder->count, POLL_MILLISECONDS);
    return is_open;
}

static void *run(void *argument)
{
    em_forwarder *forwarder = argument;
    while (em_now_coarse() < forwarder->deadline && await_work(forwarder)) {
        for (int i = 0; i < forwarder->count; i++) {
            end *own = &forwarder->ends[i];
            if (forwarder->sockets[i].revents || forwarder->sockets[i ^ 1].revents)
                forward(own, &forwarder->ends[i ^ 1]);
            else if (em_socket_is_dead(&own->liveness, own->fd, forwarder->timeout_seconds))
                (void)shutdown(own->fd, SHUT_RDWR);
        }
    }
    return NULL;
}

bool em_forwarder_start(em_forwarder *forwarder)
{
    forwarder->is_running = em_thread_start(&forwarder->thread, run, forwarder) == 0;
    return forwarder->is_running;
}

void em_forwarder_end(em_forwarder *forwarder)
{
    if (!forwarder)
        return;
    forwarder->deadline = em_now_coarse() + FAREWELL_SECONDS;
    if (forwarder->is_running)
        pthread_join(forwarder->thread, NULL);
    for (int i = 0; i < forwarder->count; i++)
        close(forwarder->ends[i].fd);
    free(forwarder->sockets);
    free(forwarder);
}
