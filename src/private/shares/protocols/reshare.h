/* Steps that turn three terms, one with each party, into shares of their sum. The terms are in the
 * first component of the task's result. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_RESHARE_H
#define EM_PRIVATE_SHARES_PROTOCOLS_RESHARE_H

#include "private/shares/protocols/task.h"

/* One round, and one word from each party for each term. */
em_batch_step em_step_reshare;

/* Comes before resharing, and replaces the terms with those of their sum divided by 2^bits. It is
 * rounded up or down at random, with no bias. The sum must lie in [-2^62, 2^62). One round, and
 * one word from each party. */
em_batch_step em_step_truncate;

#endif
