/* One lane's part of a private reduction, inside a call among three parties or more.
 *
 * A short vector goes masked to every party at once: one step, and (N - 1) m bytes from each. A
 * long one is cut into pieces. Each piece goes masked to one party, which returns its total: two
 * steps, and 2 m (N - 1) / N bytes. */
#ifndef EM_PRIVATE_ALLREDUCE_EXCHANGE_H
#define EM_PRIVATE_ALLREDUCE_EXCHANGE_H

#include "private/allreduce/encoding.h"
#include "private/federation/federation.h"

/* Reduces `count` of this party's values with the others'. `result` may be `own`. It returns the
 * sum of the parties' `outliers`. Unless that is 0, `result` is untouched, and a party that has
 * none learns no total.
 */
uint64_t em_exchange_masked(em_federation *federation, const em_encoding *encoding, const void *own,
                            void *result, size_t count, uint64_t outliers);

#endif
