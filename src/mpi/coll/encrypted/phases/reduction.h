#ifndef EM_COLL_REDUCTION_H
#define EM_COLL_REDUCTION_H

#include "mpi/coll/encrypted/engine/plan.h"

/* Adds the phases that combine all ranks' inputs. Every rank takes the part of the result that its
 * output holds, or if `root` is a rank, only that one does. */
void em_plan_reduction(em_plan *plan, const em_method *method, int root);

#endif
