/* What the collectives have done: MPI_T performance variables, and the report's lines. */
#ifndef EM_COLL_COUNTERS_H
#define EM_COLL_COUNTERS_H

#include "mpi/coll/encrypted/engine/plan.h"

void em_counters_register(em_process *process);

/* One rank of the communicator calls this, as the report adds up all ranks. */
void em_count_choice(const em_choice *choice);

static inline void em_count_run(const em_plan *plan)
{
    if (plan->choice.used && plan->comm->rank == 0)
        em_count_choice(&plan->choice);
}

/* Hands the choices' counts to the report, and forgets them. */
void em_counters_report(void);

#endif
