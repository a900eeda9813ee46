/* The aggregator's links, served in turn by one thread that waits for none of them. */
#ifndef EM_TOOLS_AGGREGATE_SERVER_H
#define EM_TOOLS_AGGREGATE_SERVER_H

#include "net/party/membership.h"

/* Serves up to `most_ranks` links of each other party. Returns only if it cannot start. */
void em_serve(const em_membership *own, int most_ranks, em_error *error);

#endif
