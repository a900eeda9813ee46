#ifndef EM_COLL_PROTECTIONS_H
#define EM_COLL_PROTECTIONS_H

#include "mpi/coll/encrypted/engine/plan.h"

/* sl-a: each leader seals its node's result once, the leaders gather those without opening them on
 * the way, and each opens and combines them all in node order. */
extern const em_protection em_seal_once;

/* hear: leaders mask their slices, a pattern combines them without a key, and each leader unmasks
 * the total. docs/hear.md describes the scheme. */
extern const em_protection em_hear;

/* What hear's `prepare` puts in its place where the aggregator can combine the slices. */
extern const em_protection em_aggregated_hear;

#endif
