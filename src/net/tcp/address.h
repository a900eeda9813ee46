/* The tcp wire's address: a port and some of a host's IP addresses, and the order to try them in.
 *
 *   | port: 2, little-endian | IPv6 or IPv4-mapped address: 16 | ...
 */
#ifndef EM_NET_TCP_ADDRESS_H
#define EM_NET_TCP_ADDRESS_H

#include "net/tcp/interfaces.h"

#define EM_TCP_PORT_BYTES 2
#define EM_TCP_IP_BYTES 16

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} em_socket_address;

/* What to bind to: the one address if there is only one, or else every address. */
em_socket_address em_tcp_listen_address(const em_interfaces *own);

void em_tcp_make_address(const em_interfaces *own, uint16_t port, em_address *address);
int em_tcp_count_routes(const em_address *address);
em_socket_address em_tcp_route(const em_interfaces *own, const em_address *address, int route);

#endif
