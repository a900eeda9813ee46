/* Phases for blocks that go straight from one rank's buffer to another's: all that are too long for
 * a bundle. They work in a run's last piece, once all its bundles have come. */
#ifndef EM_COLL_DIRECT_H
#define EM_COLL_DIRECT_H

#include "mpi/coll/encrypted/engine/pipeline.h"

em_work em_start_direct_blocks, em_finish_direct_blocks;

/* That rank's block has come in a bundle. MPI forbids a receive count above what is sent, but MPICH
 * takes one, and programs give the size of their buffer. */
void em_forgo_direct_block(em_pipeline *pipeline, int sender);

static inline bool em_is_last_part(const em_pipeline *pipeline)
{
    return pipeline->piece + 1 == pipeline->run->plan->parts;
}

#endif
