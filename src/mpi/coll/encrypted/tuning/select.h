/* Chooses the method for a plan whose buffers have been described. */
#ifndef EM_COLL_SELECT_H
#define EM_COLL_SELECT_H

#include "mpi/coll/encrypted/engine/plan.h"
#include "mpi/coll/encrypted/tuning/table.h"

/* Both must last while there are calls. MPI_T may change the text of `setting`, which is
 * MPIR_CVAR_ENCRYPT_ALLREDUCE, between them. */
void em_select_init(const em_table *table, const char *const *setting);

/* Sets the algorithm that the setting forces, or NULL for auto. Fails if it names none. */
EM_MUST_CHECK int em_select_forced(const em_algorithm **forced, em_error *error);

/* From the setting, the table and the call. Also fills in the plan's choice. Returns an MPI error
 * if the setting names no algorithm. */
int em_select_for_allreduce(em_plan *plan, em_method *method);

/* For the reductions that have no table, by fixed rules: one whose result every rank takes some of,
 * and one that has a root. */
em_method em_select_for_all_ranks(const em_plan *plan);
em_method em_select_for_root(const em_plan *plan);

/* Up to this size, those rules give a node one leader. */
#define EM_ONE_LEADER_BYTES ((size_t)64 << 10)

#endif
