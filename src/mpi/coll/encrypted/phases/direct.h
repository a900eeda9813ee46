/* Phases for blocks that go straight from one rank's buffer to another's: all that are too long for
 * a bundle. They are the first piece of a run. */
#ifndef EM_COLL_DIRECT_H
#define EM_COLL_DIRECT_H

#include "mpi/coll/encrypted/engine/pipeline.h"

em_work em_start_direct_blocks, em_finish_direct_blocks;

#endif
