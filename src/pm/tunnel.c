#include "pm/tunnel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/bytes.h"
#include "pm/complain.h"

#define ID_BYTES 4

static const char forged[] = "authentication failed: bytes were changed, replayed or dropped";
static const char silent[] = "the network stayed silent for MPIR_CVAR_ENCRYPT_TIMEOUT seconds";

static em_tunnel *create(int wire, const em_tunnel_config *config, em_tunnel_state state)
{
    em_tunnel *tunnel = calloc(1, sizeof *tunnel);
    em_session *session = tunnel ? em_secret_alloc(sizeof *session) : NULL;
    if (!session) {
        free(tunnel);
        close(wire);
        return NULL;
    }
    tunnel->state = state;
    tunnel->wire = wire;
    tunnel->local = -1;
    tunnel->config = config;
    tunnel->session = session;
    (void)fcntl(wire, F_SETFD, FD_CLOEXEC);
    em_socket_watch(wire, config->timeout);
    return tunnel;
}

em_tunnel *em_tunnel_accept(int wire, const em_tunnel_config *config)
{
    return create(wire, config, EM_TUNNEL_AWAITS_HELLO);
}

static void write_claim(const em_tunnel *tunnel, uint8_t claim[EM_CLAIM_BYTES])
{
    uint8_t context[ID_BYTES + EM_HASH_BYTES], check[EM_KEY_BYTES];
    const char *job_id = tunnel->config->terms.job_id;
    em_store_le(context, tunnel->proxy_id, ID_BYTES);
    em_hash(context + ID_BYTES, job_id, strlen(job_id), NULL, 0);
    em_derive_key(check, tunnel->config->claim_key, "proxy claim", context, sizeof context);
    memcpy(claim, context, ID_BYTES);
    memcpy(claim + ID_BYTES, check, EM_CLAIM_BYTES - ID_BYTES);
}

em_tunnel *em_tunnel_connect(int wire, const em_tunnel_config *config, uint32_t proxy_id)
{
    em_tunnel *tunnel = create(wire, config, EM_TUNNEL_AWAITS_ANSWER);
    if (tunnel) {
        tunnel->proxy_id = proxy_id;
        write_claim(tunnel, tunnel->out);
        em_handshake_hello(tunnel->session, &config->terms, proxy_id, tunnel->out + EM_CLAIM_BYTES);
        tunnel->to_wire = (em_unsent){tunnel->out, EM_CLAIM_BYTES + EM_HELLO_BYTES};
    }
    return tunnel;
}

int em_tunnel_attach(em_tunnel *tunnel)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    tunnel->local = ends[0];
    tunnel->state = EM_TUNNEL_OPEN;
    return ends[1];
}

static void end_inbound(em_tunnel *tunnel)
{
    tunnel->inbound_ended = true;
    if (tunnel->state == EM_TUNNEL_OPEN)
        shutdown(tunnel->local, SHUT_WR);
    else
        tunnel->state = EM_TUNNEL_REJECTED;
}

/* `fault` is NULL if the peer merely went away. What Hydra writes from here on is read and dropped,
 * so that it never blocks or gets SIGPIPE. */
static void lose_wire(em_tunnel *tunnel, const char *fault)
{
    if (fault && !tunnel->wire_lost && tunnel->state == EM_TUNNEL_OPEN)
        em_complain("the connection between mpiexec and proxy %u broke: %s",
                    (unsigned)tunnel->proxy_id, fault);
    tunnel->wire_lost = true;
    tunnel->to_wire.size = 0;
}

static void fail(em_tunnel *tunnel, const char *fault)
{
    lose_wire(tunnel, fault);
    tunnel->to_local.size = 0;
    shutdown(tunnel->wire, SHUT_RDWR);
    end_inbound(tunnel);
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

/* `plain` is the outgoing frame's body, or lies apart from the frame. */
static void seal(em_tunnel *tunnel, void *plain, size_t size)
{
    em_record record = {
        .kind = EM_RECORD_MESSAGE, .size = size, .frame = tunnel->out, .plain = plain};
    em_record_seal_next(&tunnel->session->send, &record);
    tunnel->to_wire = (em_unsent){tunnel->out, size + EM_RECORD_OVERHEAD};
    tunnel->owes_filler = size > 0;
}

static void seal_empty(em_tunnel *tunnel)
{
    seal(tunnel, em_record_body(tunnel->out), 0);
}

/* Returns false if the incoming frame's header is none that a tunnel would send now. */
static bool parse_header(em_tunnel *tunnel, em_record *record)
{
    if (!em_record_parse(record, tunnel->in) || record->kind != EM_RECORD_MESSAGE)
        return false;
    if (tunnel->state == EM_TUNNEL_OPEN)
        return record->size <= EM_TUNNEL_MAX_BODY;
    return record->size == (tunnel->state == EM_TUNNEL_AWAITS_SECRET ? EM_KEY_BYTES : 0);
}

/* The size of what is now arriving, as far as it is known; 0 if it is out of bounds. */
static size_t expected_size(em_tunnel *tunnel)
{
    em_record record = {0};
    if (tunnel->state == EM_TUNNEL_AWAITS_HELLO)
        return EM_CLAIM_BYTES + EM_HELLO_BYTES;
    if (tunnel->state == EM_TUNNEL_AWAITS_ANSWER)
        return EM_ANSWER_BYTES;
    if (tunnel->received < EM_RECORD_HEADER_BYTES)
        return EM_RECORD_HEADER_BYTES;
    return parse_header(tunnel, &record) ? record.size + EM_RECORD_OVERHEAD : 0;
}

/* `plain` is the incoming frame's body, or lies apart from the frame. Returns the size, or -1. */
static ssize_t open_record(em_tunnel *tunnel, void *plain)
{
    em_record record = {0};
    if (!parse_header(tunnel, &record))
        return -1;
    record.plain = plain;
    return em_record_open_next(&tunnel->session->receive, &record) ? (ssize_t)record.size : -1;
}

static bool verify_claim(em_tunnel *tunnel)
{
    uint8_t expected[EM_CLAIM_BYTES];
    tunnel->proxy_id = (uint32_t)em_load_le(tunnel->in, ID_BYTES);
    write_claim(tunnel, expected);
    return em_secret_equal(expected, tunnel->in, EM_CLAIM_BYTES);
}

void em_tunnel_answer(em_tunnel *tunnel, const uint8_t *proxy_public_key)
{
    em_handshake_terms terms = tunnel->config->terms;
    terms.peer_public_key = proxy_public_key;
    uint32_t id;
    if (em_handshake_answer(tunnel->session, &terms, tunnel->in + EM_CLAIM_BYTES, &id,
                            tunnel->out) &&
        id == tunnel->proxy_id) {
        tunnel->state = EM_TUNNEL_AWAITS_PROOF;
        tunnel->to_wire = (em_unsent){tunnel->out, EM_ANSWER_BYTES};
    } else {
        fail(tunnel, forged);
    }
}

/* Acts on a whole hello, answer or record. Returns false if it is not authentic. */
static bool verify(em_tunnel *tunnel)
{
    uint8_t *body = em_record_body(tunnel->in);
    switch (tunnel->state) {
    case EM_TUNNEL_AWAITS_HELLO:
        tunnel->state = EM_TUNNEL_AWAITS_KEY;
        return verify_claim(tunnel);
    case EM_TUNNEL_AWAITS_ANSWER:
        if (!em_handshake_finish(tunnel->session, tunnel->in))
            return false;
        tunnel->state = EM_TUNNEL_AWAITS_SECRET;
        seal_empty(tunnel);
        return true;
    case EM_TUNNEL_AWAITS_PROOF:
        if (open_record(tunnel, body) < 0)
            return false;
        tunnel->state = EM_TUNNEL_VERIFIED;
        seal(tunnel, tunnel->config->job_secret, EM_KEY_BYTES);
        return true;
    case EM_TUNNEL_AWAITS_SECRET:
        if (open_record(tunnel, tunnel->config->job_secret) < 0)
            return false;
        tunnel->state = EM_TUNNEL_VERIFIED;
        return true;
    default: {
        ssize_t size = open_record(tunnel, body);
        tunnel->to_local = (em_unsent){body, size > 0 ? (size_t)size : 0};
        return size >= 0;
    }
    }
}

static bool wants_wire_input(const em_tunnel *tunnel)
{
    return !tunnel->inbound_ended && tunnel->to_local.size == 0 &&
           tunnel->state != EM_TUNNEL_AWAITS_KEY && tunnel->state != EM_TUNNEL_VERIFIED;
}

static bool wants_local_input(const em_tunnel *tunnel)
{
    return tunnel->state == EM_TUNNEL_OPEN && !tunnel->outbound_ended && tunnel->to_wire.size == 0;
}

static void read_wire(em_tunnel *tunnel)
{
    size_t size;
    while ((size = expected_size(tunnel)) > tunnel->received) {
        ssize_t got = recv(tunnel->wire, tunnel->in + tunnel->received, size - tunnel->received,
                           MSG_DONTWAIT);
        if (try_later(got))
            return;
        if (got <= 0) {
            if (got < 0)
                lose_wire(tunnel, errno == ECONNRESET ? NULL : silent);
            else if (tunnel->received > 0)
                lose_wire(tunnel, "it was cut in the middle of a record");
            end_inbound(tunnel);
            return;
        }
        tunnel->received += (size_t)got;
        if (tunnel->state == EM_TUNNEL_OPEN)
            tunnel->waited = 0;
    }
    tunnel->received = 0;
    if (size == 0 || !verify(tunnel))
        fail(tunnel, forged);
}

static void read_local(em_tunnel *tunnel)
{
    ssize_t got =
        recv(tunnel->local, em_record_body(tunnel->out), EM_TUNNEL_MAX_BODY, MSG_DONTWAIT);
    if (got > 0 && !tunnel->wire_lost) {
        seal(tunnel, em_record_body(tunnel->out), (size_t)got);
    } else if (got <= 0 && !try_later(got)) {
        tunnel->outbound_ended = true;
        shutdown(tunnel->wire, SHUT_WR);
    }
}

void em_tunnel_step(em_tunnel *tunnel)
{
    if (wants_wire_input(tunnel))
        read_wire(tunnel);
    if (!send_some(tunnel->local, &tunnel->to_local))
        tunnel->to_local.size = 0; /* Hydra has closed its end */
    if (wants_local_input(tunnel))
        read_local(tunnel);
    if (!send_some(tunnel->wire, &tunnel->to_wire))
        lose_wire(tunnel, errno == ECONNRESET || errno == EPIPE ? NULL : silent);
}

static struct pollfd poll_for(int fd, bool input, bool output)
{
    short events = (short)((input ? POLLIN : 0) | (output ? POLLOUT : 0));
    return (struct pollfd){.fd = events ? fd : -1, .events = events};
}

void em_tunnel_poll_fds(const em_tunnel *tunnel, struct pollfd fds[EM_TUNNEL_POLL_FDS])
{
    fds[0] = poll_for(tunnel->wire, wants_wire_input(tunnel), tunnel->to_wire.size > 0);
    fds[1] = poll_for(tunnel->local, wants_local_input(tunnel), tunnel->to_local.size > 0);
}

/* A record that never completes may have had its length raised on the way. A proxy that has
 * announced its key leaves the handshake's timing to mpiexec, which may be suspended. */
static bool is_overdue_if_silent(const em_tunnel *tunnel)
{
    if (tunnel->state == EM_TUNNEL_OPEN)
        return tunnel->received > 0 && !tunnel->inbound_ended;
    return tunnel->config->terms.key ||
           (tunnel->state != EM_TUNNEL_AWAITS_ANSWER && tunnel->state != EM_TUNNEL_AWAITS_SECRET);
}

void em_tunnel_tick(em_tunnel *tunnel)
{
    if (tunnel->wire_lost)
        return;
    tunnel->waited = is_overdue_if_silent(tunnel) ? tunnel->waited + 1 : 0;
    if (tunnel->waited > em_tunnel_wait_limit(tunnel->config) ||
        em_socket_is_dead(&tunnel->liveness, tunnel->wire, tunnel->config->timeout))
        fail(tunnel, silent);
    else if (tunnel->owes_filler && wants_local_input(tunnel))
        seal_empty(tunnel); /* which does not verify if the record before it was dropped */
}

bool em_tunnel_is_finished(const em_tunnel *tunnel)
{
    return tunnel->state == EM_TUNNEL_REJECTED || (tunnel->inbound_ended && tunnel->outbound_ended);
}

void em_tunnel_free(em_tunnel *tunnel)
{
    close(tunnel->wire);
    if (tunnel->local >= 0)
        close(tunnel->local);
    em_secret_free(tunnel->session, sizeof *tunnel->session);
    free(tunnel);
}
