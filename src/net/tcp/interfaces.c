#include "net/tcp/interfaces.h"

#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Signs that other hosts can reach an address. Each outweighs all those before it. */
enum {
    STARTS_SUBNET = 1,    /* the address listed before it is on another */
    STARTS_INTERFACE = 2, /* or of another interface */
    HAS_SUBNET = 4,       /* unlike the addresses of a container platform's services */
    IS_UP = 8,
    HAS_HOST_NAME = 16,
    MERIT_MAX = 2 * HAS_HOST_NAME - 1
};

static struct in6_addr as_ipv6(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&mapped.s6_addr[12], &((const struct sockaddr_in *)address)->sin_addr, 4);
    return mapped;
}

bool em_is_on_subnet(const struct in6_addr *ip, const em_local_ip *local)
{
    uint8_t difference = 0;
    for (size_t i = 0; i < sizeof *ip; i++)
        difference |= (ip->s6_addr[i] ^ local->ip.s6_addr[i]) & local->mask.s6_addr[i];
    return !difference;
}

static bool is_usable(const struct ifaddrs *entry, int family)
{
    if (!entry->ifa_addr || !entry->ifa_netmask || entry->ifa_addr->sa_family != family)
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

/* `previous` is the entry that was added last, or NULL. */
static void add(em_interfaces *found, const struct ifaddrs *entry, const struct ifaddrs *previous)
{
    em_local_ip *local = &found->ips[found->count++];
    *local = (em_local_ip){.ip = as_ipv6(entry->ifa_addr), .mask = as_ipv6(entry->ifa_netmask)};
    if (!previous || !em_is_on_subnet(&local->ip, local - 1))
        local->merit |= STARTS_SUBNET;
    if (!previous || strcmp(previous->ifa_name, entry->ifa_name) != 0)
        local->merit |= STARTS_INTERFACE;
    if (local->mask.s6_addr[sizeof local->mask - 1] != UINT8_MAX)
        local->merit |= HAS_SUBNET;
    if (entry->ifa_flags & IFF_UP) {
        local->merit |= IS_UP;
        add_name(found->names, sizeof found->names, entry->ifa_name);
    }
}

/* With `name` "", takes the interfaces that are, or are not, the loopback. IPv4 comes first. An
 * interface that is down counts, as that may be a short outage; a loopback that is down does not.
 */
static void collect(em_interfaces *found, const struct ifaddrs *all, const char *name,
                    bool loopback)
{
    static const int families[] = {AF_INET, AF_INET6};
    unsigned flags = loopback ? IFF_LOOPBACK | IFF_UP : 0;
    const struct ifaddrs *previous = NULL;
    for (int i = 0; i < 2 && !(loopback && previous); i++) {
        previous = NULL;
        for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
            bool wanted = name[0] ? strcmp(entry->ifa_name, name) == 0
                                  : (entry->ifa_flags & (flags | IFF_LOOPBACK)) == flags;
            if (wanted && is_usable(entry, families[i])) {
                add(found, entry, previous);
                previous = entry;
            }
        }
    }
}

static int choose(em_interfaces *found, const struct ifaddrs *all, const em_wire_options *options,
                  em_error *error)
{
    const char *name = options->interface;
    collect(found, all, name, options->single_host && !name[0]);
    if (name[0] && found->count == 0) {
        collect(found, all, "", false);
        return em_fail(error,
                       "MPIR_CVAR_ENCRYPT_IFACE is \"%s\", but this host has no such interface "
                       "with an address. Unset it, or choose one of: %s",
                       name, found->names[0] ? found->names : "lo");
    }
    if (name[0])
        add_name(found->names, sizeof found->names, name);
    if (!found->names[0])
        collect(found, all, "", !options->single_host);
    return found->names[0]
               ? 0
               : em_fail(error, "this host has no network interface that is up. Bring up "
                                "the loopback interface at least (ip link set lo up).");
}

static void credit_host_name(em_interfaces *found)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct addrinfo *answers;
    gethostname(host, sizeof host - 1);
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &answers) != 0)
        return;
    for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next) {
        struct in6_addr ip = as_ipv6(answer->ai_addr);
        for (int i = 0; i < found->count; i++)
            found->ips[i].merit |= IN6_ARE_ADDR_EQUAL(&ip, &found->ips[i].ip) ? HAS_HOST_NAME : 0;
    }
    freeaddrinfo(answers);
}

/* Brings the best to the front, by the `signs` given and otherwise in the kernel's order. */
static void sort_offered(em_interfaces *found, int signs)
{
    em_local_ip *ips = found->ips;
    for (int place = 0; place < found->count && place < EM_OFFERED_IPS_MAX; place++) {
        int best = place;
        for (int i = place + 1; i < found->count; i++) {
            if ((ips[i].merit & signs) > (ips[best].merit & signs))
                best = i;
        }
        em_local_ip moved = ips[best];
        memmove(&ips[place + 1], &ips[place], (size_t)(best - place) * sizeof *ips);
        ips[place] = moved;
    }
}

int em_interfaces_find(em_interfaces *found, const em_wire_options *options, em_error *error)
{
    *found = (em_interfaces){0};
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return em_fail(error, "cannot list the network interfaces: %s", strerror(errno));
    size_t entries = 1;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        entries++;
    found->ips = calloc(entries, sizeof *found->ips);
    int status = found->ips ? choose(found, all, options, error) : -1;
    freeifaddrs(all);
    if (!found->ips)
        return em_fail(error, "out of memory for the list of network interfaces");
    if (status != 0)
        return status;
    /* A name server can be slow, so it is asked only if some addresses must be left out. */
    bool must_choose = found->count > EM_OFFERED_IPS_MAX && !options->single_host;
    if (must_choose)
        credit_host_name(found);
    sort_offered(found, must_choose ? MERIT_MAX : IS_UP);
    return 0;
}

void em_interfaces_free(em_interfaces *found)
{
    free(found->ips);
}
