/* A rank's link to the aggregator. One thread at a time may use it. Only the first call blocks, and
 * after a failure it can only be closed. */
#ifndef EM_NET_AGGREGATION_CLIENT_H
#define EM_NET_AGGREGATION_CLIENT_H

#include <poll.h>

#include "net/aggregation/outbox.h"
#include "net/party/membership.h"

typedef struct em_client em_client;

/* Tries for up to the timeout to reach party `aggregator`. Returns NULL and fills `error` if not.
 */
em_client *em_client_connect(const em_membership *own, int aggregator, em_error *error);

/* NULL is allowed. */
void em_client_close(em_client *client);

/* Queues a chunk for em_client_send. */
EM_MUST_CHECK int em_client_add(em_client *client, em_outgoing_chunk *chunk, em_error *error);

/* Both return 1 if they moved anything, 0 if not, or em_fail(). The second also receives.
 * Silence for twice the timeout is a failure. Answering pings breaks it, unless `is_owed_sums`:
 * that says that every node has sent its part of some chunk that is still unanswered. */
EM_MUST_CHECK int em_client_send(em_client *client, em_error *error);
EM_MUST_CHECK int em_client_progress(em_client *client, bool is_owed_sums, em_error *error);

/* What to wait for after a progress that moved nothing. */
struct pollfd em_client_awaits(const em_client *client);

int em_client_chunks(const em_client *client);

typedef struct {
    uint64_t masked;         /* the chunks' data */
    uint64_t sent, received; /* whole records */
} em_client_bytes;

em_client_bytes em_client_count_bytes(const em_client *client);

#endif
