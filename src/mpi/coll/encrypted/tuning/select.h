/* Chooses the algorithm for a plan whose buffers have been described. */
#ifndef EM_COLL_SELECT_H
#define EM_COLL_SELECT_H

#include "mpi/coll/encrypted/engine/plan.h"
#include "mpi/coll/encrypted/tuning/table.h"

/* The texts of MPIR_CVAR_ENCRYPT_ALLREDUCE and MPIR_CVAR_ENCRYPT_ALGORITHMS, which MPI_T may change
 * between calls. */
typedef struct {
    const char *const *allreduce, *const *others;
} em_forcing;

/* Both must last while there are calls. The table has been completed. */
void em_select_init(const em_table *table, em_forcing forcing);

/* Sets the algorithm that the settings force, or else EM_ALGORITHM_COUNT. Fails if one is bad. */
EM_MUST_CHECK int em_select_forced(em_family family, em_algorithm_id *forced, em_error *error);

/* The rest return 0, an MPI error if a setting is bad, or EM_NOT_SERVED. */

/* From the settings, the table and the call. `bytes` must be the same on all ranks. */
int em_select(const em_plan *plan, em_family family, size_t bytes, em_algorithm_id *algorithm);

/* The same, which also fills in the plan's choice. */
int em_select_for_allreduce(em_plan *plan, em_method *method);

/* Completes the plan of a call in which only the two ends know a block's size. The algorithm is
 * then chosen for each block. */
int em_plan_by_block_size(em_plan *plan, em_family family);

static inline em_block_limits em_limits_of(em_algorithm_id algorithm)
{
    return (em_block_limits){algorithm == EM_BUNDLED ? SIZE_MAX : 0,
                             algorithm == EM_SINGLE_COPY || algorithm == EM_PAIRWISE ? 0
                                                                                     : SIZE_MAX};
}

/* False if combining each node's ranks first would change the result. */
static inline bool em_nodes_may_combine(const em_plan *plan)
{
    return plan->input.element.op != EM_OP_USER_NON_COMMUTATIVE ||
           plan->comm->has_nodes_in_rank_order;
}

/* The method of an allreduce algorithm, without its protection; or if that would combine ranks out
 * of an order that matters, of the nearest that does not. */
em_method em_method_in_rank_order(const em_plan *plan, em_algorithm_id algorithm);

#endif
