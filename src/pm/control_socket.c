#include "pm/control_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "pm/complain.h"

#define MAX_ADDRESSES 64
/* An outage that ends just in time leaves the hosts to find each other's hardware address. */
#define EXTRA_ATTEMPTS 2

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

static void parse_range(const char *range, long *low, long *high)
{
    char *end;
    *low = *high = strtol(range, &end, 10);
    if (*end == ':' || *end == ',')
        *high = strtol(end + 1, &end, 10);
    if (*end || *low < 0 || *high < *low || *high > UINT16_MAX)
        em_give_up("the range of ports is '%s'. Set MPIR_CVAR_PORT_RANGE to two ports, the lower "
                   "first, such as 50000:50100",
                   range);
}

/* Returns -1 with errno set. */
static int listen_on(int family, uint16_t *port)
{
    int on = 1, off = 0, fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    address local = {.v6 = {.sin6_family = family, .sin6_port = htons(*port)}};
    socklen_t size = family == AF_INET6 ? sizeof local.v6 : sizeof local.v4;
    /* The kernel lowers the backlog to net.core.somaxconn. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        (family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off) != 0) ||
        bind(fd, &local.any, size) != 0 || listen(fd, INT_MAX) != 0 ||
        getsockname(fd, &local.any, &size) != 0) {
        int failure = errno;
        close(fd);
        errno = failure;
        return -1;
    }
    *port = ntohs(local.v6.sin6_port); /* both families keep it in the same place */
    return fd;
}

int em_control_listen(const char *range, uint16_t *port)
{
    long low = 0, high = 0;
    if (range && *range)
        parse_range(range, &low, &high);
    for (long candidate = low; candidate <= high; candidate++) {
        *port = (uint16_t)candidate;
        int fd = listen_on(AF_INET6, port);
        if (fd < 0 && errno == EAFNOSUPPORT)
            fd = listen_on(AF_INET, port);
        if (fd >= 0)
            return fd;
        if (errno != EADDRINUSE && errno != EACCES)
            break;
    }
    em_give_up("mpiexec cannot open its control port: %s%s", strerror(errno),
               high > 0 ? ". Check MPIR_CVAR_PORT_RANGE" : "");
}

/* One connection under way for each address. A failed one has descriptor -1. */
typedef struct {
    struct pollfd fds[MAX_ADDRESSES];
    int count, failure;
} attempt;

static void note_failure(attempt *tried, struct pollfd *one, int failure)
{
    tried->failure = failure;
    if (one->fd >= 0)
        close(one->fd);
    one->fd = -1;
}

static void start_connections(attempt *tried, const struct addrinfo *to)
{
    for (; to && tried->count < MAX_ADDRESSES; to = to->ai_next) {
        struct pollfd *one = &tried->fds[tried->count++];
        one->fd = socket(to->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        one->events = POLLOUT;
        if (one->fd < 0 ||
            (connect(one->fd, to->ai_addr, to->ai_addrlen) != 0 && errno != EINPROGRESS))
            note_failure(tried, one, errno);
    }
}

/* Takes the first connection that has been made out of `tried`, or returns -1. */
static int take_connected(attempt *tried)
{
    for (struct pollfd *one = tried->fds; one < tried->fds + tried->count; one++) {
        int fd = one->fd, failure = 0;
        if (fd < 0 || !one->revents)
            continue;
        (void)getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
        if (failure == 0) {
            one->fd = -1;
            return fd;
        }
        note_failure(tried, one, failure);
    }
    return -1;
}

/* Takes a second, unless an address accepts. */
static int try_addresses(attempt *tried, const struct addrinfo *addresses)
{
    int fd = -1;
    *tried = (attempt){.failure = ETIMEDOUT};
    start_connections(tried, addresses);
    double end = em_now() + 1;
    for (int left = 1000; fd < 0 && left > 0; left = (int)(1000 * (end - em_now())))
        if (poll(tried->fds, (nfds_t)tried->count, left) > 0)
            fd = take_connected(tried);
    for (int i = 0; i < tried->count; i++)
        if (tried->fds[i].fd >= 0)
            close(tried->fds[i].fd);
    return fd;
}

/* No outage explains a failure to reach these. */
static bool are_all_loopback(const struct addrinfo *addresses)
{
    for (; addresses; addresses = addresses->ai_next) {
        const address *one = (const address *)addresses->ai_addr;
        if (one->any.sa_family == AF_INET ? ntohl(one->v4.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET
                                          : !IN6_IS_ADDR_LOOPBACK(&one->v6.sin6_addr))
            return false;
    }
    return true;
}

int em_control_connect(const char *host, uint16_t port, int timeout)
{
    char service[8], here[HOST_NAME_MAX + 1] = "";
    (void)snprintf(service, sizeof service, "%u", port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *why = "";
    for (long seconds = 0; seconds <= (long)timeout + EXTRA_ATTEMPTS; seconds++) {
        struct addrinfo *addresses = NULL;
        double start = em_now();
        int unresolved = getaddrinfo(host, service, &hints, &addresses);
        if (unresolved) {
            why = gai_strerror(unresolved);
            seconds += (long)(em_now() - start);
            if (unresolved != EAI_AGAIN)
                break;
        }
        attempt tried;
        int fd = try_addresses(&tried, addresses);
        if (unresolved)
            continue;
        bool is_local = are_all_loopback(addresses);
        freeaddrinfo(addresses);
        if (fd >= 0 && fcntl(fd, F_SETFL, 0) == 0)
            return fd;
        why = strerror(tried.failure);
        if (is_local && tried.failure == ECONNREFUSED)
            break;
    }
    (void)gethostname(here, sizeof here - 1);
    em_give_up("host %s cannot connect to mpiexec at %s, port %u: %s. Check for a firewall, or "
               "give mpiexec an -iface or a -localhost name that every host reaches",
               here, host, port, why);
}

char *em_interface_address(const char *interface)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        em_give_up("cannot list this host's interfaces: %s", strerror(errno));
    const address *best = NULL;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        const address *found = (const address *)one->ifa_addr;
        if (!found || strcmp(one->ifa_name, interface) != 0)
            continue;
        if (found->any.sa_family == AF_INET) {
            best = found;
            break;
        }
        if (!best && found->any.sa_family == AF_INET6 &&
            !IN6_IS_ADDR_LINKLOCAL(&found->v6.sin6_addr))
            best = found;
    }
    char text[NI_MAXHOST];
    if (!best || getnameinfo(&best->any, sizeof *best, text, sizeof text, NULL, 0, NI_NUMERICHOST))
        em_give_up("this host has no interface '%s' with an address. 'ip -brief address' lists "
                   "those that -iface and HYDRA_IFACE can name",
                   interface);
    freeifaddrs(all);
    return strdup(text);
}
