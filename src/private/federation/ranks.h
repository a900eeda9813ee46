/* What the ranks of one party settle among themselves. Each function is collective over them. */
#ifndef EM_PRIVATE_FEDERATION_RANKS_H
#define EM_PRIVATE_FEDERATION_RANKS_H

#include "private/federation/failure.h"
#include "private/federation/federation.h"

/* Replaces `words` by their sum over the ranks. Returns MPI's code. */
EM_MUST_CHECK int em_ranks_add(const em_federation *federation, uint64_t *words, int count);

/* Gives every rank the `failure` of the first rank with the greatest `weight`, and returns that
 * weight. A rank with no failure gives 0. */
int em_ranks_choose_failure(const em_federation *federation, int weight, em_failure *failure);

/* Whether no rank has a `failure`. If one has, all now have it. */
EM_MUST_CHECK bool em_ranks_are_well(const em_federation *federation, em_failure *failure);

/* Between these two ranks alone. MPI's buffers are not wiped and go into core dumps, so the bytes
 * travel under a fresh key. */
void em_ranks_pass_secret(const em_federation *federation, int from, int to, void *secret,
                          size_t size);

#endif
