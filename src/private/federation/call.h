/* One call among the parties. Every rank of every party does
 *
 *   if (em_call_begin(federation, &terms)) {
 *       MPI collectives on federation->comm
 *       em_call_send and em_call_receive, on the ranks that hold the call's lanes
 *       if (em_call_sync(federation))
 *           more collectives; any more sends and receives need another sync
 *   }
 *   return em_call_end(federation);
 *
 * A collective is safe only where begin or sync has just returned true, as they do on all of a
 * party's ranks or on none. They cost nothing in a party of one rank.
 *
 * The terms ride ahead of a call's first bytes to each party, and no call ends well before it has
 * checked those of every party. A failure is for good: it is told to the other parties, nothing
 * more is sent, and em_call_end reports it now and in every later call. */
#ifndef EM_PRIVATE_FEDERATION_CALL_H
#define EM_PRIVATE_FEDERATION_CALL_H

#include "crypto/keystream.h"
#include "private/federation/failure.h"
#include "private/federation/federation.h"
#include "private/federation/terms.h"

/* `terms` must outlive the call. Unfinished nonblocking calls finish first. */
EM_MUST_CHECK bool em_call_begin(em_federation *federation, const em_terms *terms);

/* In place of begin and end, on a rank whose arguments are bad or that has no memory for the call.
 * Returns the raised error. The party's other ranks get it from their begin and end. The federation
 * stays usable if every party refuses this call; a party that does not fails, and reads `reason`,
 * which must therefore hold no private data. */
int em_call_refuse(em_federation *federation, const char *name, int error_class,
                   const em_error *reason);

/* Seals `size` bytes at once, into a queue that grows as needed, and never waits. */
void em_call_send(em_federation *federation, int party, const void *data, size_t size);

/* Waits for one send of the same `size`, and opens it straight into `data`. All queues move
 * meanwhile. Returns false, with zeros in `data`, once the call has failed. */
bool em_call_receive(em_federation *federation, int party, void *data, size_t size);

/* For a sender that receives nothing: waits until no queue holds more than `bytes`. */
bool em_call_drain(em_federation *federation, size_t bytes);

/* The key that this lane shares with the same lane of `party` alone; for this party's own number, a
 * key that nobody else has. Keys are new in every federation. */
const em_keystream *em_call_key(const em_federation *federation, int party);

/* The first of EM_CALL_STREAMS stream numbers that no other call uses under any key. */
uint64_t em_call_stream(const em_federation *federation);
#define EM_CALL_STREAMS 65536

/* A block below 2^63 that depends on the terms. Data leave before the others' terms have come, and
 * masks that start here cancel only between parties whose terms are equal. */
uint64_t em_call_first_block(const em_federation *federation);

/* Fails the federation, from any one rank. The other parties read `reason`. */
void em_call_fail(em_federation *federation, int error_class, const em_error *reason);

/* As this rank sees it: for leaving a long loop early, not for deciding on a collective. */
bool em_call_has_failed(const em_federation *federation);

/* Sends what is queued, checks every party's terms, and agrees among this party's ranks on whether
 * all is well. */
EM_MUST_CHECK bool em_call_sync(em_federation *federation);

/* Returns MPI_SUCCESS or the raised error. It syncs if the call has not yet done so. */
int em_call_end(em_federation *federation);

/* Begin and sync, which at no further cost replace `number` by its sum over this party's ranks. */
EM_MUST_CHECK bool em_call_begin_and_add(em_federation *federation, const em_terms *terms,
                                         uint64_t *number);
EM_MUST_CHECK bool em_call_sync_and_add(em_federation *federation, uint64_t *number);

/* As em_call_end, but leaves raising to the caller. */
void em_call_conclude(em_federation *federation, em_failure *failure);

/* As em_raise, for a call that has none. */
int em_raise_without_communicator(const char *name, int error_class, const em_error *error);

/* The raised error of a call that is given EMPICH_FEDERATION_NULL. */
int em_refuse_null_federation(const char *name);

/* For joining: federation->call, to be freed with free(); or NULL. */
struct em_call *em_call_new(void);

/* Of this rank's records since it joined, with their overhead; 0 if it holds no lane. */
uint64_t em_federation_bytes_sent(const em_federation *federation);

#endif
