/* Which algorithm is fastest, on one communicator at one size. */
#ifndef EM_TOOLS_TUNE_WINNERS_H
#define EM_TOOLS_TUNE_WINNERS_H

#include "mpi/coll/encrypted/tuning/table.h"
#include "tools/bench/point.h"

/* The fastest algorithm at one size, for each kind of operation that can have its own. */
typedef struct {
    const em_algorithm *any, *integer_sum, *float_sum;
} em_winners;

/* Times the algorithms on `comm`, for about `seconds` each. Collective. `previous`, the winner at
 * the next smaller size or NULL, keeps its place in a near tie. A wrong result ends the job. */
em_winners em_tune_find_winners(MPI_Comm comm, size_t bytes, double seconds,
                                const em_algorithm *previous);

#endif
