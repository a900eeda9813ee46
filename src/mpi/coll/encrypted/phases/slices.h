/* Phases over one row of bytes, such as a reduction's operands. A piece is cut again into slices,
 * each of which has a leader on every node. */
#ifndef EM_COLL_SLICES_H
#define EM_COLL_SLICES_H

#include "mpi/coll/encrypted/engine/pipeline.h"

/* Sets the group, the slices, the cuts and the unit, for the plan's input. `root` is a rank or
 * EM_EVERY_RANK. */
void em_plan_slices(em_plan *plan, const em_method *method, int root);

/* Hands the piece of input to the phase's neighbours. */
em_work em_share_input;
/* Hands each leader on this node its slice of the piece of input. */
em_work em_share_slices;
/* For a leader. Combines its slice of the inputs of the phase's neighbours, in order, into the
 * result. With no neighbours it only finds room for a result, which an exchange then brings. */
em_work em_combine_slice;
/* For a leader. Runs the plan's pattern on the result, with the other members of the group. */
em_work em_exchange_result;
/* For a leader. Hands the result to the phase's neighbours. */
em_work em_share_result;
/* For a leader. Copies the result to the output. */
em_work em_keep_result;
/* Copies the results that the other leaders on this node share to the output. */
em_work em_collect_results;

/* The rest is for phases of other kinds. */

static inline em_range em_piece_of(const em_pipeline *pipeline)
{
    return em_cut_of(pipeline, pipeline->piece, pipeline->run->plan->longest_block);
}

/* The bytes of the whole input that are this rank's slice of the piece. */
em_range em_own_slice(const em_pipeline *pipeline);

/* This rank's piece of input, packed. */
const char *em_own_input(em_pipeline *pipeline);

/* Room for those bytes of the result, in the plan's result_place; or NULL: try again. */
char *em_find_target(em_pipeline *pipeline, em_range slice);

/* Combines the bytes `part` of the `size` that each of `neighbours` shares as input, in order. This
 * rank's are at `own`. Sets the result, which is the target unless there is only one. */
bool em_combine_inputs(em_pipeline *pipeline, em_neighbours neighbours, size_t size, em_range part,
                       const char *own);

/* `data` is the bytes `range` of the result. */
typedef void em_result_writer(em_pipeline *pipeline, const char *data, em_range range);

/* Copies those that the output holds. */
em_result_writer em_write_output;

/* Gives each slice's result to `write`, in order; this rank's own only if `with_own`. */
bool em_collect_slices(em_pipeline *pipeline, em_result_writer *write, bool with_own);

#endif
