#ifndef EM_COLL_REQUIRE_H
#define EM_COLL_REQUIRE_H

#include "job/abort.h"
#include "job/mpich.h"

/* For a failure after which a collective cannot go on. Returning it would leave the other ranks
 * waiting, so this ends the job: "a collective cannot ACTION: CAUSE". */
static inline void em_require(int mpi_errno, const char *action)
{
    if (mpi_errno == MPI_SUCCESS)
        return;
    char cause[MPI_MAX_ERROR_STRING];
    MPIR_Err_get_string(mpi_errno, cause, sizeof cause, NULL);
    em_abort("a collective cannot %s: %s", action, cause);
}

#endif
