/* The tcp wire's address: a port and this host's IP addresses, and the order to try a peer's in.
 *
 *   | port: 2, little-endian | IPv6 or IPv4-mapped address: 16 | ...
 */
#ifndef EM_NET_TCP_ADDRESS_H
#define EM_NET_TCP_ADDRESS_H

#include <netinet/in.h>

#include "net/wire.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} em_socket_address;

/* Looks up this host's interfaces. Returns 0 or em_fail(). */
EM_MUST_CHECK int em_tcp_find_interfaces(const em_wire_options *options, em_error *error);

/* The interfaces found, separated by commas. */
const char *em_tcp_interface_names(void);

/* What to bind to: the one address if there is only one, or else every address. */
em_socket_address em_tcp_listen_address(void);

void em_tcp_make_address(uint16_t port, em_address *address);
int em_tcp_count_routes(const em_address *address);
em_socket_address em_tcp_route(const em_address *address, int route);

#endif
