/* The gateway's thread that carries the channels of lanes on its party's other hosts. It copies
 * ciphertext between pairs of sockets, and has no key. */
#ifndef EM_PRIVATE_FEDERATION_RELAY_H
#define EM_PRIVATE_FEDERATION_RELAY_H

#include <stdbool.h>

#include "base/error.h"

typedef struct em_relay em_relay;

/* NULL if memory runs out. A host that is silent for `timeout_seconds` ends its pairs. */
em_relay *em_relay_new(int most_pairs, int timeout_seconds);

/* Before the start. Takes over both nonblocking sockets. */
void em_relay_add(em_relay *relay, int inner, int outer);

EM_MUST_CHECK bool em_relay_start(em_relay *relay);

/* Gives the pairs a moment to deliver what they hold, and frees everything. NULL is allowed. */
void em_relay_end(em_relay *relay);

#endif
