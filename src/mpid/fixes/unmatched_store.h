/* Holds very many unmatched messages as bare bytes. In MPICH's queue each would take a request,
 * which is several hundred bytes and one of a fixed number. Calls hold the transport's lock. */
#ifndef EM_FIXES_UNMATCHED_STORE_H
#define EM_FIXES_UNMATCHED_STORE_H

#include <stdbool.h>
#include <stdint.h>

/* A message has found no receive. Returns true if the store has taken it. */
bool em_unmatched_store_takes(const void *header, const void *payload, uint32_t attributes);

/* Moves the store's first match, if any, to MPICH's queue of unmatched messages. */
void em_unmatched_store_release(int source, int tag, int context);

void em_unmatched_store_free(void);

#endif
