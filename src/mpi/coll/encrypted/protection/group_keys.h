/* The keys that all ranks of a communicator share, made when a protection first needs them.
 *
 * The first rank draws a salt, and the others add zeroes to it in a sealed allreduce. Each then
 * derives the keys from the salt and the job secret, so no key passes through a message buffer. */
#ifndef EM_COLL_GROUP_KEYS_H
#define EM_COLL_GROUP_KEYS_H

#include "crypto/keystream.h"
#include "mpi/coll/encrypted/engine/plan.h"

/* In memory that core dumps leave out. */
typedef struct em_group_keys {
    uint8_t secret[EM_KEY_BYTES]; /* only to derive keys from, each use under its own label */
    em_keystream masks;           /* HEAR's */
} em_group_keys;

/* For a communicator without keys. Makes the plan that shares the salt. */
void em_group_keys_plan(em_plan *plan, em_comm *comm);

/* Makes the keys ready, once that plan's run is over. */
void em_group_keys_derive(em_comm *comm, int run_error);

void em_group_keys_free(em_comm *comm);

#endif
