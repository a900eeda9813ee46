/* The gateway's thread that carries the channels of lanes on its party's other hosts. It copies
 * ciphertext between pairs of sockets, and has no key. */
#ifndef EM_PRIVATE_FEDERATION_FORWARDER_H
#define EM_PRIVATE_FEDERATION_FORWARDER_H

#include <stdbool.h>

#include "base/error.h"

typedef struct em_forwarder em_forwarder;

/* NULL if memory runs out. A host that is silent for `timeout_seconds` ends its pairs. */
em_forwarder *em_forwarder_new(int most_pairs, int timeout_seconds);

/* Before the start. Takes over both nonblocking sockets. */
void em_forwarder_add(em_forwarder *forwarder, int inner, int outer);

EM_MUST_CHECK bool em_forwarder_start(em_forwarder *forwarder);

/* Gives the pairs a moment to deliver what they hold, and frees everything. NULL is allowed. */
void em_forwarder_end(em_forwarder *forwarder);

#endif
