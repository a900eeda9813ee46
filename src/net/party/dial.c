#include "net/party/dial.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/party/greeting.h"
#include "net/party/socket.h"

/* An address that drops packets must not keep the next from its turn. */
#define CONNECT_SECONDS 4.0
#define REPLY_SECONDS 60.0

/* A party that has only just started is found soon, and one that is minutes late costs little. */
#define SHORTEST_PAUSE_SECONDS 0.01
#define LONGEST_PAUSE_SECONDS 0.5

struct em_party_dial {
    em_membership own;
    int party;
    uint32_t lane;
    enum { PAUSING, CONNECTING, AWAITING_REPLY } stage;
    double started, stage_ends;
    struct addrinfo *addresses, *next_address;
    const char *obstacle;
    int fd;
    em_reply reply;
    size_t held;
    em_greeting greeting;
};

em_party_dial *em_party_dial_start(const em_membership *own, int party, uint32_t lane)
{
    em_party_dial *dial = em_secret_alloc(sizeof *dial);
    if (dial)
        *dial = (em_party_dial){*own, party, lane, .started = em_now(), .fd = -1};
    return dial;
}

static void pause_after(em_party_dial *dial, const char *obstacle)
{
    if (dial->fd >= 0)
        close(dial->fd);
    dial->fd = -1;
    dial->obstacle = obstacle;
    dial->stage = PAUSING;
    double now = em_now(), pause = SHORTEST_PAUSE_SECONDS + (now - dial->started) / 8;
    dial->stage_ends = dial->next_address ? now : now + fmin(pause, LONGEST_PAUSE_SECONDS);
}

static void connect_to_next(em_party_dial *dial)
{
    if (!dial->next_address) {
        if (dial->addresses)
            freeaddrinfo(dial->addresses);
        dial->addresses = NULL;
        int failure =
            em_party_resolve(&dial->own.roster->parties[dial->party], 0, &dial->addresses);
        if (failure) {
            pause_after(dial, gai_strerror(failure));
            return;
        }
        dial->next_address = dial->addresses;
    }
    const struct addrinfo *to = dial->next_address;
    dial->next_address = to->ai_next;
    dial->fd = em_party_socket(to->ai_family);
    if (dial->fd < 0 || (connect(dial->fd, to->ai_addr, to->ai_addrlen) && errno != EINPROGRESS)) {
        pause_after(dial, strerror(errno));
        return;
    }
    dial->stage = CONNECTING;
    dial->stage_ends = em_now() + CONNECT_SECONDS;
}

/* Calling a port of this host on which nothing listens can, now and then, pick that port to call
 * from. */
static bool is_connected_to_itself(int fd)
{
    struct sockaddr_storage near = {0}, far = {0};
    return getsockname(fd, (struct sockaddr *)&near, &(socklen_t){sizeof near}) == 0 &&
           getpeername(fd, (struct sockaddr *)&far, &(socklen_t){sizeof far}) == 0 &&
           memcmp(&near, &far, sizeof near) == 0;
}

static void knock_once_connected(em_party_dial *dial)
{
    struct pollfd awaited = em_party_dial_awaits(dial);
    if (poll(&awaited, 1, 0) <= 0) {
        if (em_now() > dial->stage_ends)
            pause_after(dial, strerror(ETIMEDOUT));
        return;
    }
    int failure = is_connected_to_itself(dial->fd) ? ECONNREFUSED : 0;
    if (!failure)
        (void)getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure) {
        pause_after(dial, strerror(failure));
        return;
    }
    em_knock knock;
    em_greeting_knock(&dial->greeting, &dial->own, dial->party, dial->lane, &knock);
    dial->held = 0;
    dial->stage = AWAITING_REPLY;
    dial->stage_ends = em_now() + REPLY_SECONDS;
    dial->obstacle = "it accepts the connection, and is silent";
    if (!em_greeting_send(dial->fd, &knock, sizeof knock))
        pause_after(dial, strerror(errno));
}

/* Returns as em_party_dial_advance does. */
static int confirm_once_answered(em_party_dial *dial, em_error *error)
{
    int whole = em_greeting_receive(dial->fd, &dial->reply, sizeof dial->reply, &dial->held);
    if (whole < 0 || (whole == 0 && em_now() > dial->stage_ends))
        pause_after(dial, whole ? strerror(errno) : dial->obstacle);
    if (whole <= 0)
        return 0;
    em_confirmation confirmation;
    em_greeting_result result =
        em_greeting_confirm(&dial->greeting, &dial->reply, &confirmation, error);
    bool is_sent = result != EM_GREETING_REFUSED &&
                   em_greeting_send(dial->fd, &confirmation, sizeof confirmation);
    if (result != EM_GREETING_OK)
        return -1;
    if (!is_sent)
        pause_after(dial, strerror(errno));
    return is_sent;
}

int em_party_dial_advance(em_party_dial *dial, int *fd, em_channel_state *state, em_error *error)
{
    if (dial->stage == PAUSING && em_now() >= dial->stage_ends)
        connect_to_next(dial);
    if (dial->stage == CONNECTING)
        knock_once_connected(dial);
    int result = dial->stage == AWAITING_REPLY ? confirm_once_answered(dial, error) : 0;
    if (result > 0) {
        *state = dial->greeting.state;
        *fd = dial->fd;
        dial->fd = -1;
    } else if (result == 0) {
        const em_party *party = &dial->own.roster->parties[dial->party];
        em_fail(error, "party '%s' does not answer at host %s, port %d (%s)", party->name,
                party->host, party->port, dial->obstacle ? dial->obstacle : "no answer yet");
    }
    return result;
}

struct pollfd em_party_dial_awaits(const em_party_dial *dial)
{
    return (struct pollfd){dial->fd, .events = dial->stage == CONNECTING ? POLLOUT : POLLIN};
}

void em_party_dial_end(em_party_dial *dial)
{
    if (!dial)
        return;
    if (dial->fd >= 0)
        close(dial->fd);
    if (dial->addresses)
        freeaddrinfo(dial->addresses);
    em_secret_free(dial, sizeof *dial);
}
