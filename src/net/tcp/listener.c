#include "net/tcp/listener.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "net/tcp/address.h"

/* The kernel lowers it to net.core.somaxconn. */
#define ACCEPT_QUEUE INT_MAX

static int listen_on(em_socket_address *address)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    /* The address may be one whose interface is down, or has only just come up. */
    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){1}, sizeof(int));
    socklen_t size = sizeof *address;
    if (bind(fd, &address->any, size) == 0 && listen(fd, ACCEPT_QUEUE) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;
    close(fd);
    return -1;
}

int em_tcp_fail_to_listen(const em_interfaces *interfaces, em_error *error)
{
    return em_fail(error,
                   "cannot listen on %s: %s. Check MPIR_CVAR_PORT_RANGE, and the limit on file "
                   "descriptors (ulimit -n).",
                   interfaces->names, strerror(errno));
}

int em_tcp_listen(const em_interfaces *interfaces, const em_wire_options *options, em_address *own,
                  em_error *error)
{
    em_socket_address address = em_tcp_listen_address(interfaces);
    int port = options->port_low, listener;
    do {
        address.v4.sin_port = htons((uint16_t)port); /* IPv6 keeps it in the same place */
        listener = listen_on(&address);
    } while (listener < 0 && errno == EADDRINUSE && port++ < options->port_high);
    if (listener < 0 && errno == EADDRINUSE)
        return em_fail(error,
                       "every port from %d to %d is taken. Each rank on a host needs its own: "
                       "widen MPIR_CVAR_PORT_RANGE.",
                       options->port_low, options->port_high);
    if (listener < 0)
        return em_tcp_fail_to_listen(interfaces, error);
    em_tcp_make_address(interfaces, ntohs(address.v4.sin_port), own);
    return listener;
}
