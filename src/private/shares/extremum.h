/* MIN and MAX for EMPICH_Allreduce. Every party shares its values, the trio runs a tournament on
 * them, and only the winners are revealed.
 *
 * Among floating-point values -0 is less than +0, and any NaN makes the result NaN. */
#ifndef EM_PRIVATE_SHARES_EXTREMUM_H
#define EM_PRIVATE_SHARES_EXTREMUM_H

#include "private/federation/call.h"
#include "private/federation/value_type.h"

/* On every rank's own thread, before the call begins. Sets the terms' digest. */
EM_MUST_CHECK int em_shares_extremum_prepare(em_federation *federation, em_terms *terms,
                                             em_error *error);

/* Once in the call on each lane that has elements, for those alone. It makes no MPI call. `own` is
 * the party's extremum, and may be `result`. The type is signed, unsigned or real. */
void em_shares_extremum(em_federation *federation, const void *own, void *result, size_t count,
                        const em_value_type *type, bool maximum);

#endif
