#include "net/tcp/address.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>

#include "base/bytes.h"

#define PORT_BYTES 2
#define IP_BYTES 16
#define IPS_MAX 16

typedef struct {
    struct in6_addr ip, mask;
} local_ip;

static local_ip own[IPS_MAX];
static int own_count;
static char names[256];

static struct in6_addr as_ipv6(const struct sockaddr *address)
{
    const em_socket_address *typed = (const em_socket_address *)address;
    if (address->sa_family == AF_INET6)
        return typed->v6.sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&mapped.s6_addr[12], &typed->v4.sin_addr, 4);
    return mapped;
}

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

static bool is_usable(const struct ifaddrs *entry, int family)
{
    if (!entry->ifa_addr || !entry->ifa_netmask || entry->ifa_addr->sa_family != family ||
        !(entry->ifa_flags & IFF_UP))
        return false;
    /* A link-local address means nothing without the peer's own name for the link. */
    struct in6_addr ip = as_ipv6(entry->ifa_addr);
    return !IN6_IS_ADDR_LINKLOCAL(&ip);
}

static void add_name(char *list, size_t capacity, const char *name)
{
    size_t used = strlen(list), size = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += size) {
        if ((at == list || at[-1] == ' ') && (at[size] == ',' || at[size] == '\0'))
            return;
    }
    snprintf(list + used, capacity - used, "%s%s", used ? ", " : "", name);
}

/* With `name` "", takes the interfaces that are, or are not, the loopback. IPv4 comes first. */
static void collect(const struct ifaddrs *all, const char *name, bool loopback)
{
    static const int families[] = {AF_INET, AF_INET6};
    for (int i = 0; i < 2 && !(loopback && own_count > 0); i++) {
        for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
            bool wanted = name[0] ? strcmp(entry->ifa_name, name) == 0
                                  : loopback == ((entry->ifa_flags & IFF_LOOPBACK) != 0);
            if (!wanted || !is_usable(entry, families[i]) || own_count == IPS_MAX)
                continue;
            own[own_count++] = (local_ip){as_ipv6(entry->ifa_addr), as_ipv6(entry->ifa_netmask)};
            add_name(names, sizeof names, entry->ifa_name);
        }
    }
}

int em_tcp_find_interfaces(const em_wire_options *options, em_error *error)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return em_fail(error, "cannot list the network interfaces: %s", strerror(errno));
    own_count = 0;
    names[0] = '\0';
    collect(all, options->interface, options->single_host && !options->interface[0]);
    int status = 0;
    if (own_count == 0 && options->interface[0]) {
        collect(all, "", false);
        status = em_fail(error,
                         "MPIR_CVAR_ENCRYPT_IFACE is \"%s\", but this host has no such interface "
                         "that is up and has an address. Unset it, or choose one of: %s",
                         options->interface, names[0] ? names : "lo");
    } else if (own_count == 0) {
        collect(all, "", !options->single_host);
        if (own_count == 0)
            status = em_fail(error, "this host has no network interface that is up. Bring up the "
                                    "loopback interface at least (ip link set lo up).");
    }
    freeifaddrs(all);
    return status;
}

const char *em_tcp_interface_names(void)
{
    return names;
}

em_socket_address em_tcp_listen_address(void)
{
    static const struct in6_addr any_v4 = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    const struct in6_addr *last = &own[own_count - 1].ip;
    return as_socket_address(own_count == 1               ? last
                             : IN6_IS_ADDR_V4MAPPED(last) ? &any_v4
                                                          : &in6addr_any,
                             0);
}

void em_tcp_make_address(uint16_t port, em_address *address)
{
    em_store_le(address->bytes, port, PORT_BYTES);
    address->size = PORT_BYTES;
    for (int i = 0; i < own_count; i++, address->size += IP_BYTES)
        memcpy(address->bytes + address->size, &own[i].ip, IP_BYTES);
}

int em_tcp_count_routes(const em_address *address)
{
    size_t count = address->size / IP_BYTES;
    return address->size % IP_BYTES == PORT_BYTES && count <= IPS_MAX ? (int)count : 0;
}

/* An address that this host has too, such as a container bridge's, leads back here. That is right
 * only if the peer is on this host, and then every address is like that. */
typedef enum { ON_OWN_SUBNET, ELSEWHERE, SAME_AS_OWN, LIKELIHOODS } likelihood;

static likelihood judge(const struct in6_addr *ip)
{
    likelihood result = ELSEWHERE;
    for (int i = 0; i < own_count; i++) {
        if (IN6_ARE_ADDR_EQUAL(ip, &own[i].ip))
            return SAME_AS_OWN;
        uint8_t difference = 0;
        for (int byte = 0; byte < IP_BYTES; byte++)
            difference |= (ip->s6_addr[byte] ^ own[i].ip.s6_addr[byte]) & own[i].mask.s6_addr[byte];
        if (!difference)
            result = ON_OWN_SUBNET;
    }
    return result;
}

em_socket_address em_tcp_route(const em_address *address, int route)
{
    struct in6_addr ip = in6addr_any;
    for (likelihood wanted = ON_OWN_SUBNET; wanted < LIKELIHOODS && route >= 0; wanted++) {
        for (size_t at = PORT_BYTES; at < address->size && route >= 0; at += IP_BYTES) {
            memcpy(&ip, address->bytes + at, IP_BYTES);
            route -= judge(&ip) == wanted;
        }
    }
    return as_socket_address(&ip, (uint16_t)em_load_le(address->bytes, PORT_BYTES));
}
