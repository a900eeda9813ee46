/* A lane's channels to the other parties, and one call at a time on them. It makes no MPI call.
 *
 * In a call, each channel carries the terms and then the data. On the first failure the lane tells
 * every party, closes its channels, and from then on does nothing. */
#ifndef EM_PRIVATE_FEDERATION_LANE_H
#define EM_PRIVATE_FEDERATION_LANE_H

#include "crypto/keystream.h"
#include "net/party/channel.h"
#include "private/federation/notice.h"

typedef struct em_lane em_lane;

/* NULL if memory runs out. */
em_lane *em_lane_new(int party, int parties, const char *own_name);
void em_lane_free(em_lane *lane); /* NULL is allowed */

/* Takes over `fd`, and replaces any channel to state->party. */
void em_lane_attach(em_lane *lane, int fd, const em_channel_state *state);

/* `hook` runs between the sleeps of a long wait. */
void em_lane_on_sleep(em_lane *lane, void (*hook)(void *argument), void *argument);

/* Every party must be attached for these. call.h describes them; each returns false once the lane
 * has failed. */
void em_lane_begin(em_lane *lane, const em_notice *terms);
void em_lane_send(em_lane *lane, int party, const void *data, size_t size);
bool em_lane_receive(em_lane *lane, int party, void *data, size_t size);
bool em_lane_drain(em_lane *lane, size_t bytes);
bool em_lane_finish(em_lane *lane);

/* In place of a call. It does not wait: the next call finds out whether all parties refused. */
void em_lane_refuse(em_lane *lane, uint64_t sequence, const em_failure *refusal);

/* Before the first call: without waiting, notices whether a party has failed or left. */
bool em_lane_watch(em_lane *lane);

void em_lane_fail(em_lane *lane, const em_failure *failure);
const em_failure *em_lane_failure(const em_lane *lane);

const em_keystream *em_lane_key(const em_lane *lane, int party);
uint64_t em_lane_bytes_sent(const em_lane *lane);

#endif
