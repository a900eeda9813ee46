#include "pm/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/liveness.h"
#include "pm/complain.h"

static const char forged[] = "authentication failed: bytes were changed, replayed or dropped";
static const char silent[] = "the network stayed silent for MPIR_CVAR_ENCRYPT_TIMEOUT seconds";

static em_link *create(int wire, const em_handshake_terms *terms, int timeout, em_link_state state)
{
    em_link *link = calloc(1, sizeof *link);
    em_session *session = link ? em_secret_alloc(sizeof *session) : NULL;
    if (!session) {
        free(link);
        close(wire);
        return NULL;
    }
    link->state = state;
    link->wire = wire;
    link->local = -1;
    link->terms = terms;
    link->session = session;
    link->timeout = timeout;
    (void)fcntl(wire, F_SETFD, FD_CLOEXEC);
    em_socket_watch(wire, timeout);
    return link;
}

em_link *em_link_accept(int wire, const em_handshake_terms *terms, int timeout)
{
    return create(wire, terms, timeout, EM_LINK_AWAITS_HELLO);
}

em_link *em_link_connect(int wire, const em_handshake_terms *terms, int timeout, uint32_t proxy_id)
{
    em_link *link = create(wire, terms, timeout, EM_LINK_AWAITS_ANSWER);
    if (link) {
        link->proxy_id = proxy_id;
        em_handshake_hello(link->session, terms, proxy_id, link->out);
        link->to_wire = (em_unsent){link->out, EM_HELLO_BYTES};
    }
    return link;
}

int em_link_attach(em_link *link)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    link->local = ends[0];
    link->state = EM_LINK_OPEN;
    return ends[1];
}

static void end_inbound(em_link *link)
{
    link->inbound_ended = true;
    if (link->state == EM_LINK_OPEN)
        shutdown(link->local, SHUT_WR);
    else
        link->state = EM_LINK_REJECTED;
}

/* `fault` is NULL if the peer merely went away. What Hydra writes from here on is read and dropped,
 * so that it never blocks or gets SIGPIPE. */
static void lose_wire(em_link *link, const char *fault)
{
    if (fault && !link->wire_lost && link->state == EM_LINK_OPEN)
        em_complain("the connection between mpiexec and proxy %u broke: %s",
                    (unsigned)link->proxy_id, fault);
    link->wire_lost = true;
    link->to_wire.size = 0;
}

static void fail(em_link *link, const char *fault)
{
    lose_wire(link, fault);
    link->to_local.size = 0;
    shutdown(link->wire, SHUT_RDWR);
    end_inbound(link);
}

static bool try_later(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

/* Returns false if `fd` takes no more. */
static bool send_some(int fd, em_unsent *unsent)
{
    if (unsent->size == 0)
        return true;
    ssize_t sent = send(fd, unsent->at, unsent->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0)
        return try_later(sent);
    *unsent = (em_unsent){unsent->at + sent, unsent->size - (size_t)sent};
    return true;
}

/* Seals the `size` bytes that lie in the outgoing frame's body. */
static void seal(em_link *link, size_t size)
{
    em_record record = {.kind = EM_RECORD_MESSAGE,
                        .size = size,
                        .frame = link->out,
                        .plain = em_record_body(link->out)};
    em_record_seal_next(&link->session->send, &record);
    link->to_wire = (em_unsent){link->out, size + EM_RECORD_OVERHEAD};
}

/* Returns false if the incoming frame's header is none that a link would send now. */
static bool parse_header(em_link *link, em_record *record)
{
    return em_record_parse(record, link->in) && record->kind == EM_RECORD_MESSAGE &&
           record->size <= (link->state == EM_LINK_OPEN ? EM_LINK_MAX_BODY : 0);
}

/* The size of what is now arriving, as far as it is known; 0 if it is out of bounds. */
static size_t expected_size(em_link *link)
{
    em_record record = {0};
    if (link->state == EM_LINK_AWAITS_HELLO)
        return EM_HELLO_BYTES;
    if (link->state == EM_LINK_AWAITS_ANSWER)
        return EM_ANSWER_BYTES;
    if (link->received < EM_RECORD_HEADER_BYTES)
        return EM_RECORD_HEADER_BYTES;
    return parse_header(link, &record) ? record.size + EM_RECORD_OVERHEAD : 0;
}

static bool open_record(em_link *link)
{
    em_record record = {0};
    if (!parse_header(link, &record))
        return false;
    record.plain = em_record_body(link->in);
    if (!em_record_open_next(&link->session->receive, &record))
        return false;
    link->to_local = (em_unsent){record.plain, record.size};
    return true;
}

/* Acts on a whole hello, answer or record. Returns false if it is not authentic. */
static bool verify(em_link *link)
{
    switch (link->state) {
    case EM_LINK_AWAITS_HELLO:
        link->state = EM_LINK_AWAITS_PROOF;
        link->to_wire = (em_unsent){link->out, EM_ANSWER_BYTES};
        return em_handshake_answer(link->session, link->terms, link->in, &link->proxy_id,
                                   link->out);
    case EM_LINK_AWAITS_ANSWER:
        if (!em_handshake_finish(link->session, link->in))
            return false;
        link->state = EM_LINK_VERIFIED;
        seal(link, 0);
        return true;
    case EM_LINK_AWAITS_PROOF:
        link->state = EM_LINK_VERIFIED;
        return open_record(link);
    default:
        return open_record(link);
    }
}

static bool wants_wire_input(const em_link *link)
{
    return !link->inbound_ended && link->to_local.size == 0 && link->state != EM_LINK_VERIFIED;
}

static bool wants_local_input(const em_link *link)
{
    return link->state == EM_LINK_OPEN && !link->outbound_ended && link->to_wire.size == 0;
}

static void read_wire(em_link *link)
{
    size_t size;
    while ((size = expected_size(link)) > link->received) {
        ssize_t got =
            recv(link->wire, link->in + link->received, size - link->received, MSG_DONTWAIT);
        if (try_later(got))
            return;
        if (got <= 0) {
            if (got < 0)
                lose_wire(link, errno == ECONNRESET ? NULL : silent);
            end_inbound(link);
            return;
        }
        link->received += (size_t)got;
        if (link->state == EM_LINK_OPEN)
            link->waited = 0;
    }
    link->received = 0;
    if (size == 0 || !verify(link))
        fail(link, forged);
}

static void read_local(em_link *link)
{
    ssize_t got = recv(link->local, em_record_body(link->out), EM_LINK_MAX_BODY, MSG_DONTWAIT);
    if (got > 0 && !link->wire_lost) {
        seal(link, (size_t)got);
    } else if (got <= 0 && !try_later(got)) {
        link->outbound_ended = true;
        shutdown(link->wire, SHUT_WR);
    }
}

void em_link_step(em_link *link)
{
    if (wants_wire_input(link))
        read_wire(link);
    if (!send_some(link->local, &link->to_local))
        link->to_local.size = 0; /* Hydra has closed its end */
    if (wants_local_input(link))
        read_local(link);
    if (!send_some(link->wire, &link->to_wire))
        lose_wire(link, errno == ECONNRESET || errno == EPIPE ? NULL : silent);
}

static struct pollfd poll_for(int fd, bool input, bool output)
{
    short events = (short)((input ? POLLIN : 0) | (output ? POLLOUT : 0));
    return (struct pollfd){.fd = events ? fd : -1, .events = events};
}

void em_link_poll_fds(const em_link *link, struct pollfd fds[EM_LINK_POLL_FDS])
{
    fds[0] = poll_for(link->wire, wants_wire_input(link), link->to_wire.size > 0);
    fds[1] = poll_for(link->local, wants_local_input(link), link->to_local.size > 0);
}

void em_link_tick(em_link *link)
{
    if (link->wire_lost)
        return;
    /* A record that never completes may have had its length raised on the way. */
    bool waiting = link->state != EM_LINK_OPEN || (link->received > 0 && !link->inbound_ended);
    link->waited = waiting ? link->waited + 1 : 0;
    if (link->waited > link->timeout || em_socket_is_dead(link->wire, link->timeout))
        fail(link, silent);
}

bool em_link_is_finished(const em_link *link)
{
    return link->state == EM_LINK_REJECTED || (link->inbound_ended && link->outbound_ended);
}

void em_link_free(em_link *link)
{
    close(link->wire);
    if (link->local >= 0)
        close(link->local);
    em_secret_free(link->session, sizeof *link->session);
    free(link);
}
