/* Plans in which each rank may have a different block for each other: gather, scatter and alltoall.
 *
 * Short blocks travel in bundles, one for each pair of nodes. A leader fills a bundle from what its
 * neighbours share, and the leader at the far end shares it with its own. Other blocks go directly.
 */
#ifndef EM_COLL_BUNDLES_H
#define EM_COLL_BUNDLES_H

#include "mpi/coll/encrypted/engine/plan.h"

/* For a plan whose blocks, source and destination are set. `size` is that of every block, on every
 * rank, or else EM_SIZES_DIFFER. */
#define EM_SIZES_DIFFER SIZE_MAX
void em_plan_deliveries(em_plan *plan, em_block_limits limits, size_t size);

#endif
