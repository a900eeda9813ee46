#include "private/federation/handover.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/party/socket.h"
#include "net/tcp/address.h"
#include "private/federation/forwarder.h"
#include "private/federation/lane.h"
#include "private/federation/ranks.h"

#define TOKEN_BYTES 16
#define CONNECT_MILLISECONDS 5000
#define ANSWER_MILLISECONDS 60000

/* A silent caller holds up the others for this long. A holder that was too slow calls again. */
#define CLAIM_MILLISECONDS 250
#define CLAIM_ATTEMPTS 20

typedef struct {
    uint8_t
        token[TOKEN_BYTES]; /* keeps strangers from taking a socket, though they lack its keys */
    struct sockaddr_un local;
    em_address remote;
} invitation;

typedef struct {
    uint8_t token[TOKEN_BYTES];
    int lane, party;
} claim;

typedef struct {
    em_federation *federation;
    int gateway;
    em_meeting *meeting;
    const em_federation_settings *settings;
    em_connection *own; /* for each party, if this rank holds a lane */
    bool is_remote;     /* the second round, over TCP */
    em_interfaces interfaces;
    invitation invitation;
    em_failure *failure;
} handover;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_message;

static bool await(int fd, short events, int milliseconds)
{
    int ready = 0;
    do
        ready = poll(&(struct pollfd){fd, events, 0}, 1, milliseconds);
    while (ready < 0 && errno == EINTR);
    errno = ETIMEDOUT;
    return ready > 0;
}

/* One byte, and with it `passed` unless that is -1. */
static bool send_answer(int fd, int passed)
{
    descriptor_message control = {{CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &passed, sizeof passed);
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = passed < 0 ? 0 : sizeof control};
    return sendmsg(fd, &message, MSG_NOSIGNAL) == 1;
}

static bool receive_answer(int fd, int *passed)
{
    descriptor_message control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(fd, &message, MSG_CMSG_CLOEXEC) != 1)
        return false;
    if (control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(passed, CMSG_DATA(&control.header), sizeof *passed);
    return true;
}

/* Returns the socket to `party`, or -1. */
static int claim_socket(const handover *self, int party, const void *address, socklen_t size)
{
    claim wanted = {.lane = self->federation->lane, .party = party};
    memcpy(wanted.token, self->invitation.token, sizeof wanted.token);
    bool is_there = true;
    int passed = -1;
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS && is_there && passed < 0; attempt++) {
        int fd = em_party_socket(((const struct sockaddr *)address)->sa_family);
        if (fd < 0)
            break;
        is_there = (connect(fd, address, size) == 0 || errno == EINPROGRESS) &&
                   await(fd, POLLOUT, CONNECT_MILLISECONDS);
        if (is_there && em_greeting_send(fd, &wanted, sizeof wanted)) {
            is_there = await(fd, POLLIN, ANSWER_MILLISECONDS);
            if (is_there && receive_answer(fd, &passed) && self->is_remote)
                return fd;
        } else {
            is_there &= errno == EPIPE || errno == ECONNRESET;
        }
        close(fd);
    }
    return passed;
}

/* Returns whether any are still missing. */
static bool claim_sockets(handover *self)
{
    const invitation *invited = &self->invitation;
    int route = 0, routes = self->is_remote ? em_tcp_count_routes(&invited->remote) : 0;
    for (int party = 0; self->own && party < self->federation->parties; party++) {
        int *fd = &self->own[party].fd;
        if (party == self->federation->party || *fd >= 0)
            continue;
        if (!self->is_remote)
            *fd = claim_socket(self, party, &invited->local, sizeof invited->local);
        for (; *fd < 0 && route < routes; route += *fd < 0) {
            em_socket_address address = em_tcp_route(&self->interfaces, &invited->remote, route);
            *fd = claim_socket(self, party, &address, sizeof address);
        }
        if (*fd < 0)
            return true;
    }
    return false;
}

/* Returns the connection that the caller at `fd` has a right to, or NULL. */
static em_connection *read_claim(const handover *self, int fd)
{
    claim wanted;
    size_t held = 0;
    int whole = await(fd, POLLIN, CLAIM_MILLISECONDS) &&
                em_greeting_receive(fd, &wanted, sizeof wanted, &held) > 0;
    const em_meeting *meeting = self->meeting;
    if (!whole || !em_secret_equal(wanted.token, self->invitation.token, TOKEN_BYTES) ||
        wanted.lane < 0 || wanted.lane >= meeting->lanes || wanted.party < 0 ||
        wanted.party >= meeting->parties)
        return NULL;
    em_connection *connection =
        &meeting->connections[wanted.lane * meeting->parties + wanted.party];
    return connection->fd >= 0 ? connection : NULL;
}

static void serve_claim(handover *self, int listener)
{
    int fd = await(listener, POLLIN, 1)
                 ? accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
                 : -1;
    if (fd < 0)
        return;
    em_connection *connection = read_claim(self, fd);
    if (!connection || !send_answer(fd, self->is_remote ? -1 : connection->fd)) {
        close(fd);
        return;
    }
    if (self->is_remote) {
        em_forwarder_add(self->federation->forwarder, fd, connection->fd);
    } else {
        close(fd);
        close(connection->fd);
    }
    connection->fd = -1;
}

static int listen_at(const void *address, socklen_t size)
{
    int fd = em_party_socket(((const struct sockaddr *)address)->sa_family), on = 1;
    (void)setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    (void)setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (fd < 0 || (bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    close(fd);
    return -1;
}

/* Abstract, so it leaves no file. */
static int listen_locally(invitation *invited)
{
    uint64_t name;
    em_random(&name, sizeof name);
    invited->local = (struct sockaddr_un){.sun_family = AF_UNIX};
    (void)sprintf(invited->local.sun_path + 1, "empich-lanes-%016llx", (unsigned long long)name);
    return listen_at(&invited->local, sizeof invited->local);
}

static int listen_for_hosts(handover *self)
{
    em_socket_address address = em_tcp_listen_address(&self->interfaces);
    int fd = -1;
    for (int port = self->settings->ports[0]; fd < 0 && port <= self->settings->ports[1]; port++) {
        address.v4.sin_port = htons((uint16_t)port); /* IPv6 keeps it in the same place */
        fd = listen_at(&address, sizeof address);
    }
    if (fd >= 0 && getsockname(fd, &address.any, &(socklen_t){sizeof address}) == 0)
        em_tcp_make_address(&self->interfaces, ntohs(address.v4.sin_port),
                            &self->invitation.remote);
    return fd;
}

/* Returns whether any rank still lacks a socket. */
static bool hold_round(handover *self)
{
    MPI_Comm comm = self->federation->comm;
    int listener = -1;
    if (self->federation->rank == self->gateway) {
        em_random(self->invitation.token, TOKEN_BYTES);
        listener = self->is_remote ? listen_for_hosts(self) : listen_locally(&self->invitation);
    }
    MPI_Bcast(&self->invitation, sizeof self->invitation, MPI_BYTE, self->gateway, comm);
    int is_missing = claim_sockets(self), is_done = 0;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &is_missing, 1, MPI_INT, MPI_LOR, comm, &request);
    while (listener >= 0 && MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
           !is_done)
        serve_claim(self, listener);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (listener >= 0)
        close(listener);
    return is_missing;
}

static void connect_other_hosts(handover *self)
{
    em_federation *federation = self->federation;
    em_failure *failure = self->failure;
    bool is_gateway = federation->rank == self->gateway;
    em_wire_options options = {.interface = self->settings->interface};
    if (em_interfaces_find(&self->interfaces, &options, &failure->reason))
        failure->error_class = MPI_ERR_OTHER;
    else if (is_gateway &&
             !(federation->forwarder = em_forwarder_new(federation->lanes * federation->parties,
                                                        self->settings->outage_seconds)))
        *failure = (em_failure){MPI_ERR_NO_MEM, {"out of memory"}};
    self->is_remote = true;
    if (em_ranks_are_well(federation, failure) &&
        (hold_round(self) || (is_gateway && !em_forwarder_start(federation->forwarder)))) {
        failure->error_class = MPI_ERR_OTHER;
        em_fail(&failure->reason,
                "rank %d, which listens for party '%s', cannot share its connections with the "
                "party's other hosts. Check MPIR_CVAR_PORT_RANGE and the limits (ulimit), or set "
                "the info key lanes to 1",
                self->gateway, federation->names[federation->party]);
    }
    em_interfaces_free(&self->interfaces);
}

static void pass_keys(handover *self)
{
    em_federation *federation = self->federation;
    int parties = federation->parties;
    size_t bytes = (size_t)parties * sizeof(em_connection);
    bool is_gateway = federation->rank == self->gateway;
    for (int lane = 0; is_gateway && lane < federation->lanes; lane++) {
        em_connection *row = &self->meeting->connections[lane * parties];
        if (lane != federation->lane || !self->own) {
            em_ranks_pass_secret(federation, self->gateway, federation->holders[lane], row, bytes);
            continue;
        }
        for (int party = 0; party < parties; party++) {
            self->own[party] = row[party];
            row[party].fd = -1;
        }
    }
    if (!is_gateway && self->own) {
        em_ranks_pass_secret(federation, self->gateway, federation->rank, self->own, bytes);
        for (int party = 0; party < parties; party++)
            self->own[party].fd = -1;
    }
}

void em_hand_over(em_federation *federation, int gateway, em_meeting *meeting,
                  const em_federation_settings *settings, em_failure *failure)
{
    handover self = {federation, gateway, meeting, settings, .failure = failure};
    size_t bytes = (size_t)federation->parties * sizeof(em_connection);
    if (federation->lane >= 0) {
        self.own = em_secret_alloc(bytes);
        federation->own_lane = em_lane_new(federation->party, federation->parties,
                                           federation->names[federation->party]);
        if (!self.own || !federation->own_lane)
            *failure = (em_failure){MPI_ERR_NO_MEM, {"out of memory"}};
    }
    if (em_ranks_are_well(federation, failure)) {
        pass_keys(&self);
        if (federation->lanes > 1 && hold_round(&self))
            connect_other_hosts(&self);
        for (int party = 0; self.own && party < federation->parties; party++)
            if (self.own[party].fd >= 0)
                em_lane_attach(federation->own_lane, self.own[party].fd, &self.own[party].state);
        if (!em_ranks_are_well(federation, failure) && federation->own_lane)
            em_lane_fail(federation->own_lane, failure);
    }
    em_secret_free(self.own, bytes);
}
