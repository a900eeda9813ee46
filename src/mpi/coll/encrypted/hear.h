/* The stage of the `hear` algorithm: leaders mask their slices, a pattern combines them without a
 * key, and each leader unmasks the total. docs/hear.md describes the scheme. */
#ifndef EM_COLL_HEAR_H
#define EM_COLL_HEAR_H

#include "mpi/coll/encrypted/operation.h"

extern const em_stage em_stage_hear;

#endif
