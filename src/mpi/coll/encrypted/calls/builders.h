/* Each collective has a builder, in a file of its own, and a row in builders.c. That gives it its
 * blocking, nonblocking, persistent and large-count forms. */
#ifndef EM_COLL_BUILDERS_H
#define EM_COLL_BUILDERS_H

#include "mpi/coll/encrypted/engine/plan.h"

/* Completes a plan that em_plan_init has begun, without communicating. Returns 0, an MPI error, or
 * EM_NOT_SERVED.
 *
 * All ranks must decline alike. The bindings drop some calls with a count of 0, while other ranks
 * may pass an empty datatype instead, so a builder never declines a call of no bytes. */
typedef int em_builder(em_plan *plan, const em_arguments *call);

extern em_builder *const em_builders[EM_COLLECTIVE_COUNT];

#endif
