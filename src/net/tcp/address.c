#include "net/tcp/address.h"

#include "base/bytes.h"

static em_socket_address as_socket_address(const struct in6_addr *ip, uint16_t port)
{
    em_socket_address address = {
        .v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = *ip}};
    if (IN6_IS_ADDR_V4MAPPED(ip)) {
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&address.v4.sin_addr, &ip->s6_addr[12], 4);
    }
    return address;
}

em_socket_address em_tcp_listen_address(const em_interfaces *own)
{
    static const struct in6_addr any_v4 = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    if (own->count == 1)
        return as_socket_address(&own->ips[0].ip, 0);
    bool has_ipv6 = false;
    for (int i = 0; i < own->count; i++)
        has_ipv6 |= !IN6_IS_ADDR_V4MAPPED(&own->ips[i].ip);
    return as_socket_address(has_ipv6 ? &in6addr_any : &any_v4, 0);
}

void em_tcp_make_address(const em_interfaces *own, uint16_t port, em_address *address)
{
    em_store_le(address->bytes, port, EM_TCP_PORT_BYTES);
    address->size = EM_TCP_PORT_BYTES;
    for (int i = 0; i < own->count && i < EM_OFFERED_IPS_MAX; i++, address->size += EM_TCP_IP_BYTES)
        memcpy(address->bytes + address->size, &own->ips[i].ip, EM_TCP_IP_BYTES);
}

int em_tcp_count_routes(const em_address *address)
{
    size_t count = address->size / EM_TCP_IP_BYTES;
    return address->size % EM_TCP_IP_BYTES == EM_TCP_PORT_BYTES && count <= EM_OFFERED_IPS_MAX
               ? (int)count
               : 0;
}

/* An address that this host has too, such as a container bridge's, leads back here. That is right
 * only if the peer is on this host, and then every address is like that. */
typedef enum { ON_OWN_SUBNET, ELSEWHERE, SAME_AS_OWN, LIKELIHOODS } likelihood;

static likelihood judge(const em_interfaces *own, const struct in6_addr *ip)
{
    if (IN6_IS_ADDR_LOOPBACK(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET))
        return SAME_AS_OWN;
    likelihood result = ELSEWHERE;
    for (int i = 0; i < own->count; i++) {
        if (IN6_ARE_ADDR_EQUAL(ip, &own->ips[i].ip))
            return SAME_AS_OWN;
        if (em_is_on_subnet(ip, &own->ips[i]))
            result = ON_OWN_SUBNET;
    }
    return result;
}

em_socket_address em_tcp_route(const em_interfaces *own, const em_address *address, int route)
{
    struct in6_addr ip = in6addr_any;
    for (likelihood wanted = ON_OWN_SUBNET; wanted < LIKELIHOODS && route >= 0; wanted++) {
        for (size_t at = EM_TCP_PORT_BYTES; at < address->size && route >= 0;
             at += EM_TCP_IP_BYTES) {
            memcpy(&ip, address->bytes + at, EM_TCP_IP_BYTES);
            route -= judge(own, &ip) == wanted;
        }
    }
    return as_socket_address(&ip, (uint16_t)em_load_le(address->bytes, EM_TCP_PORT_BYTES));
}
