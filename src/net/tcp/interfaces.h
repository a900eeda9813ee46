/* This host's IP addresses. IPv4 ones are mapped into IPv6. */
#ifndef EM_NET_TCP_INTERFACES_H
#define EM_NET_TCP_INTERFACES_H

#include <netinet/in.h>

#include "net/wire.h"

/* How many of them a rank offers to others. */
#define EM_OFFERED_IPS_MAX 16

typedef struct {
    struct in6_addr ip, mask;
    int merit;
} em_local_ip;

typedef struct {
    em_local_ip *ips; /* the likeliest to be reachable first */
    int count;
    char names[256]; /* of the interfaces, separated by commas */
} em_interfaces;

/* Finds at least one address, or returns em_fail(). Either way, call em_interfaces_free. */
EM_MUST_CHECK int em_interfaces_find(em_interfaces *found, const em_wire_options *options,
                                     em_error *error);
void em_interfaces_free(em_interfaces *found);

bool em_is_on_subnet(const struct in6_addr *ip, const em_local_ip *local);

#endif
