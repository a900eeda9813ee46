/* The routes of a repartition. */
#ifndef EM_PRIVATE_BFV_SCHEME_ROUTES_H
#define EM_PRIVATE_BFV_SCHEME_ROUTES_H

#include "private/bfv/scheme/repartition.h"

/* For one host, where copying is the cost, and for several, where messages and bytes are. */
extern const em_route em_route_direct, em_route_packed;

/* `team` may be NULL. */
static inline const em_route *em_route_for(const em_bfv_team *team)
{
    return team && team->spans_hosts ? &em_route_packed : &em_route_direct;
}

#endif
