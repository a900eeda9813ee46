#include "net/port/visit.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "net/tcp/address.h"

/* For one route in one round. */
#define CONNECT_SECONDS 2.0
#define PAUSE_SECONDS 0.1

typedef struct {
    const em_port_config *config;
    const em_waiter *waiter;
    em_interfaces interfaces;
    em_knock knock;
    em_reply reply;
    bool is_given_up;
    em_port_meeting *meeting;
    em_error *error;
} visit;

static bool wait_for(void *context, struct pollfd *sources, int count, em_error *error)
{
    visit *v = context;
    v->is_given_up = !v->waiter->wait(v->waiter->context, sources, count, error);
    return !v->is_given_up;
}

/* Returns 0 once the port has replied, or else an errno. The caller ends the meeting. */
static int knock(visit *v, const em_socket_address *target)
{
    if (connect(v->meeting->socket, &target->any, sizeof *target) != 0 && errno != EINPROGRESS)
        return errno;
    /* A stream that is connected has room for the whole knock. */
    double deadline = em_now_coarse() + CONNECT_SECONDS;
    for (ssize_t sent;
         (sent = em_port_meeting_write_some(v->meeting, &v->knock, sizeof v->knock)) <= 0;) {
        struct pollfd source = {v->meeting->socket, POLLOUT, 0};
        if (sent < 0)
            return errno;
        if (em_now_coarse() > deadline || !wait_for(v, &source, 1, v->error))
            return ETIMEDOUT;
    }
    bool has_reply = em_port_meeting_read(v->meeting, &v->reply, sizeof v->reply,
                                          &(em_waiter){wait_for, v}, v->error) == 0 &&
                     memcmp(v->reply.id, v->knock.id, sizeof v->reply.id) == 0;
    return has_reply ? 0 : ECONNREFUSED;
}

/* Tries each route once. Returns 0 with the meeting begun, or else the first route's errno. */
static int try_routes(visit *v, const em_address *address)
{
    int first_cause = 0;
    for (int route = 0; route < em_tcp_count_routes(address) && !v->is_given_up; route++) {
        em_socket_address target = em_tcp_route(&v->interfaces, address, route);
        int fd = socket(target.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        int cause = fd < 0 ? errno : ENOMEM;
        if (fd >= 0 && em_port_meeting_begin(v->meeting, fd, v->config->wire.timeout_seconds)) {
            if ((cause = knock(v, &target)) == 0)
                return 0;
            em_port_meeting_end(v->meeting);
        }
        first_cause = first_cause ? first_cause : cause;
    }
    return first_cause;
}

/* A host that cannot be reached may be in a short outage. */
static int reach(visit *v, const em_address *address)
{
    double deadline = em_now_coarse() + v->config->wire.timeout_seconds;
    for (int cause; (cause = try_routes(v, address)) != 0;) {
        if (v->is_given_up)
            return -1;
        if (cause == ECONNREFUSED)
            return em_fail(v->error, "that port is closed. Check that its job is running, has not "
                                     "called MPI_Close_port, and that the name is its latest.");
        if (em_now_coarse() > deadline)
            return em_fail(v->error,
                           "cannot reach that port: %s. Check that no firewall blocks it. "
                           "MPIR_CVAR_PORT_RANGE sets the ports.",
                           strerror(cause));
        for (double end = em_now_coarse() + PAUSE_SECONDS; em_now_coarse() < end;) {
            if (!wait_for(v, NULL, 0, v->error))
                return -1;
        }
    }
    return 0;
}

static int prove(visit *v, const em_session sessions[EM_KEY_KINDS])
{
    if (v->reply.kind >= EM_KEY_KINDS)
        return em_knock_explain_refusal(v->config, v->error);
    *v->meeting->session = sessions[v->reply.kind];
    /* A session in which no hello was made has no secret, so anyone could answer it. */
    if (!v->meeting->session->is_connector ||
        !em_handshake_finish(v->meeting->session, v->reply.answer))
        return em_fail(v->error, "authentication failed at the port: its answer was changed or "
                                 "forged. Check the path between the hosts for tampering.");
    return em_port_meeting_send(v->meeting, "", 0, v->waiter, v->error);
}

int em_port_visit(const em_port_config *config, const em_port_name *name, const em_waiter *waiter,
                  em_port_meeting *meeting, em_error *error)
{
    visit v = {.config = config, .waiter = waiter, .meeting = meeting, .error = error};
    em_session *sessions = em_secret_alloc(EM_KEY_KINDS * sizeof *sessions);
    if (!sessions)
        return em_fail(error, "out of memory for a connection. Raise the limit (ulimit -v).");
    em_knock_make(&v.knock, sessions, config, name);
    int result = em_interfaces_find(&v.interfaces, &config->wire, error);
    if (result == 0 && (result = reach(&v, &name->address)) == 0 &&
        (result = prove(&v, sessions)) != 0)
        em_port_meeting_end(meeting);
    em_interfaces_free(&v.interfaces);
    em_secret_free(sessions, EM_KEY_KINDS * sizeof *sessions);
    return result;
}
