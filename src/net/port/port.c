#include "net/port/port.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/tcp/listener.h"

/* When room is short, a visitor is kept for this long. A real one knocks as soon as it connects. */
#define KEPT_BEFORE_KNOCK_SECONDS 0.25
#define KEPT_AFTER_KNOCK_SECONDS 2.0

typedef struct {
    em_port_meeting meeting;
    bool is_answered;
    double kept_until;
    size_t filled;
    union {
        em_knock knock;
        uint8_t proof[EM_RECORD_OVERHEAD];
    } in;
} visitor;

struct em_port {
    em_port_config config;
    uint8_t id[EM_PORT_ID_BYTES];
    int listener;
    bool is_full;
    int count;
    visitor visitors[EM_VISITORS_MAX]; /* oldest first */
};

static int start_listening(const em_wire_options *options, em_address *address, em_error *error)
{
    em_interfaces interfaces;
    int listener = em_interfaces_find(&interfaces, options, error) != 0
                       ? -1
                       : em_tcp_listen(&interfaces, options, address, error);
    em_interfaces_free(&interfaces);
    return listener;
}

em_port *em_port_open(const em_port_config *config, em_port_name *name, em_error *error)
{
    em_port *port = calloc(1, sizeof *port);
    if (!port) {
        em_fail(error, "out of memory for a port. Raise the limit (ulimit -v).");
        return NULL;
    }
    port->config = *config;
    em_random(port->id, sizeof port->id);
    memcpy(name->id, port->id, sizeof port->id);
    em_family_mark(name->family_mark, config, port->id);
    if ((port->listener = start_listening(&config->wire, &name->address, error)) >= 0)
        return port;
    free(port);
    return NULL;
}

void em_port_close(em_port *port)
{
    for (int i = 0; i < port->count; i++)
        em_port_meeting_end(&port->visitors[i].meeting);
    close(port->listener);
    free(port);
}

static em_port_meeting take_out(em_port *port, int index)
{
    visitor *place = &port->visitors[index];
    em_port_meeting meeting = place->meeting;
    memmove(place, place + 1, (size_t)(--port->count - index) * sizeof *place);
    return meeting;
}

static void drop(em_port *port, int index)
{
    em_port_meeting meeting = take_out(port, index);
    em_port_meeting_end(&meeting);
}

typedef enum { STAYS, FAILS, IS_REFUSED, IS_PROVEN } step;

static step answer(const em_port *port, visitor *guest)
{
    if (memcmp(guest->in.knock.id, port->id, sizeof port->id) != 0)
        return FAILS;
    em_reply reply;
    guest->is_answered =
        em_knock_answer(&guest->in.knock, guest->meeting.session, &port->config, &reply);
    guest->kept_until = em_now_coarse() + KEPT_AFTER_KNOCK_SECONDS;
    if (em_port_meeting_write_some(&guest->meeting, &reply, sizeof reply) != sizeof reply)
        return FAILS;
    return guest->is_answered ? STAYS : IS_REFUSED;
}

/* A knock can be replayed, so only the record after it proves anything. */
static step advance(const em_port *port, visitor *guest)
{
    size_t size = guest->is_answered ? sizeof guest->in.proof : sizeof guest->in.knock;
    ssize_t got = em_port_meeting_read_some(&guest->meeting, (uint8_t *)&guest->in + guest->filled,
                                            size - guest->filled);
    if (got < 0)
        return FAILS;
    if ((guest->filled += (size_t)got) < size)
        return STAYS;
    guest->filled = 0;
    if (!guest->is_answered)
        return answer(port, guest);
    return em_port_meeting_open(&guest->meeting, guest->in.proof, &(uint8_t){0}, 0) ? IS_PROVEN
                                                                                    : FAILS;
}

static bool make_room(em_port *port)
{
    for (int i = 0; port->count == EM_VISITORS_MAX && i < port->count; i++) {
        if (em_now_coarse() > port->visitors[i].kept_until)
            drop(port, i);
    }
    return port->count < EM_VISITORS_MAX;
}

static void let_in(em_port *port)
{
    for (int i = 0; i < EM_VISITORS_MAX && !(port->is_full = !make_room(port)); i++) {
        int socket = accept4(port->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0)
            return;
        visitor *guest = &port->visitors[port->count];
        *guest = (visitor){.kept_until = em_now_coarse() + KEPT_BEFORE_KNOCK_SECONDS};
        port->count +=
            em_port_meeting_begin(&guest->meeting, socket, port->config.wire.timeout_seconds);
    }
}

em_port_news em_port_serve(em_port *port, em_port_meeting *meeting)
{
    em_port_news news = EM_PORT_IDLE;
    for (int i = 0; i < port->count; i++) {
        step result = advance(port, &port->visitors[i]);
        if (result == IS_PROVEN) {
            *meeting = take_out(port, i);
            return EM_PORT_ADMITTED;
        }
        if (result == IS_REFUSED)
            news = EM_PORT_REFUSED;
        if (result != STAYS)
            drop(port, i--);
    }
    let_in(port);
    return news;
}

int em_port_sources(const em_port *port, struct pollfd sources[EM_VISITORS_MAX + 1])
{
    sources[0] = (struct pollfd){port->is_full ? -1 : port->listener, POLLIN, 0};
    for (int i = 0; i < port->count; i++)
        sources[1 + i] = (struct pollfd){port->visitors[i].meeting.socket, POLLIN, 0};
    return 1 + port->count;
}
