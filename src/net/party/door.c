#include "net/party/door.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "net/party/greeting.h"
#include "net/party/socket.h"

/* When more wait, one gives way to the newest. A party that is dropped dials again. */
#define VISITORS_MAX 128
#define LISTENER VISITORS_MAX

/* So that a flood of strangers cannot keep the caller from its other work. */
#define EVENTS_PER_CALL 32

typedef struct {
    int fd; /* -1 if this place is free */
    uint64_t arrival;
    bool is_answered;
    union {
        em_knock knock;
        em_confirmation confirmation;
    } message;
    size_t held;
    em_greeting greeting;
} visitor;

struct em_door {
    em_membership own;
    int listener, epoll;
    uint64_t arrivals;
    visitor visitors[VISITORS_MAX];
};

/* Returns -1 with errno set. */
static int bind_to(const struct sockaddr *address, socklen_t size)
{
    int fd = em_party_socket(address->sa_family), on = 1, off = 0;
    if (fd < 0)
        return -1;
    (void)setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    (void)setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(fd, address, size) == 0)
        return fd;
    int failure = errno;
    close(fd);
    errno = failure;
    return -1;
}

static int bind_to_all(int port)
{
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = v6.sin6_port};
    int fd = bind_to((struct sockaddr *)&v6, sizeof v6);
    return fd < 0 && errno == EAFNOSUPPORT ? bind_to((struct sockaddr *)&v4, sizeof v4) : fd;
}

/* Binds to the first of the party's addresses that is this host's, or sets EADDRNOTAVAIL. */
static int bind_to_own(const em_party *party, int lookup_flags)
{
    struct addrinfo *addresses = NULL;
    int fd = -1, failure = EADDRNOTAVAIL;
    if (em_party_resolve(party, lookup_flags, &addresses) == 0) {
        for (const struct addrinfo *at = addresses; at && fd < 0; at = at->ai_next)
            if ((fd = bind_to(at->ai_addr, at->ai_addrlen)) < 0 && errno != EAFNOSUPPORT &&
                errno != EADDRNOTAVAIL)
                failure = errno;
        freeaddrinfo(addresses);
    }
    errno = failure;
    return fd;
}

bool em_party_is_here(const em_party *party)
{
    em_party any_port = *party;
    any_port.port = 0;
    int fd = bind_to_own(&any_port, 0);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* A host's own name often stands for a loopback address there, which no other host could reach. */
static int listen_as(const em_party *party)
{
    int fd = bind_to_own(party, strcasecmp(party->host, "localhost") == 0 ? 0 : AI_NUMERICHOST);
    return fd < 0 && errno == EADDRNOTAVAIL ? bind_to_all(party->port) : fd;
}

static bool watch(const em_door *door, int fd, uint32_t place)
{
    struct epoll_event event = {EPOLLIN, .data.u32 = place};
    return epoll_ctl(door->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

em_door *em_door_open(const em_membership *own, em_error *error)
{
    const em_party *self = &own->roster->parties[own->party];
    em_door *door = em_secret_alloc(sizeof *door);
    if (!door) {
        em_fail(error, "out of memory");
        return NULL;
    }
    door->own = *own;
    for (int i = 0; i < VISITORS_MAX; i++)
        door->visitors[i].fd = -1;
    door->epoll = epoll_create1(EPOLL_CLOEXEC);
    door->listener = door->epoll < 0 ? -1 : listen_as(self);
    if (door->listener >= 0 && listen(door->listener, INT_MAX) == 0 &&
        watch(door, door->listener, LISTENER))
        return door;
    em_fail(error,
            "party '%s' cannot listen on port %d: %s. Free that port, or give the party another in "
            "the roster",
            self->name, self->port, strerror(errno));
    em_door_close(door);
    return NULL;
}

/* Frees the place, and returns the socket. */
static int let_go(const em_door *door, visitor *guest)
{
    int fd = guest->fd;
    (void)epoll_ctl(door->epoll, EPOLL_CTL_DEL, fd, NULL);
    em_wipe(guest, sizeof *guest);
    guest->fd = -1;
    return fd;
}

void em_door_close(em_door *door)
{
    if (!door)
        return;
    for (int i = 0; i < VISITORS_MAX; i++)
        if (door->visitors[i].fd >= 0)
            close(door->visitors[i].fd);
    if (door->listener >= 0)
        close(door->listener);
    if (door->epoll >= 0)
        close(door->epoll);
    em_secret_free(door, sizeof *door);
}

int em_door_descriptor(const em_door *door)
{
    return door->epoll;
}

/* Drops the oldest visitor, sparing those that have shown a valid knock while there are others. */
static visitor *drop_one(em_door *door)
{
    visitor *least = NULL;
    for (visitor *guest = door->visitors; guest < door->visitors + VISITORS_MAX; guest++)
        if (guest->fd >= 0 &&
            (!least || guest->is_answered < least->is_answered ||
             (guest->is_answered == least->is_answered && guest->arrival < least->arrival)))
            least = guest;
    if (least)
        close(let_go(door, least));
    return least;
}

static void accept_one(em_door *door)
{
    int fd = accept4(door->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE)
            drop_one(door);
        return;
    }
    visitor *guest = door->visitors;
    while (guest < door->visitors + VISITORS_MAX && guest->fd >= 0)
        guest++;
    if (guest == door->visitors + VISITORS_MAX)
        guest = drop_one(door);
    guest->fd = fd;
    guest->arrival = door->arrivals++;
    if (!watch(door, fd, (uint32_t)(guest - door->visitors)))
        close(let_go(door, guest));
}

static em_caller serve(em_door *door, visitor *guest, int *fd, em_channel_state *state,
                       em_error *error)
{
    size_t size = guest->is_answered ? sizeof(em_confirmation) : sizeof(em_knock);
    int whole = em_greeting_receive(guest->fd, &guest->message, size, &guest->held);
    if (whole < 0)
        close(let_go(door, guest));
    if (whole <= 0)
        return EM_CALLER_NONE;

    em_greeting_result result = EM_GREETING_REFUSED;
    if (guest->is_answered) {
        result = em_greeting_admit(&guest->greeting, &guest->message.confirmation, error);
    } else {
        em_reply reply;
        result =
            em_greeting_reply(&guest->greeting, &door->own, &guest->message.knock, &reply, error);
        (void)em_greeting_send(guest->fd, &reply,
                               sizeof reply); /* the next receive shows a failure */
        guest->is_answered = true;
        guest->held = 0;
        if (result == EM_GREETING_OK)
            return EM_CALLER_NONE;
    }
    *state = guest->greeting.state;
    if (result == EM_GREETING_OK) {
        *fd = let_go(door, guest);
        return EM_CALLER_ADMITTED;
    }
    close(let_go(door, guest));
    if (result == EM_GREETING_OTHER_ROSTER)
        return EM_CALLER_OTHER_ROSTER;
    return state->party >= 0 ? EM_CALLER_DOUBTFUL : EM_CALLER_NONE;
}

em_caller em_door_next(em_door *door, int *fd, em_channel_state *state, em_error *error)
{
    struct epoll_event event;
    em_caller caller = EM_CALLER_NONE;
    for (int i = 0; i < EVENTS_PER_CALL && !caller && epoll_wait(door->epoll, &event, 1, 0) == 1;
         i++) {
        if (event.data.u32 == LISTENER)
            accept_one(door);
        else
            caller = serve(door, &door->visitors[event.data.u32], fd, state, error);
    }
    return caller;
}
