/* The ranks of a communicator as a team that shares each polynomial. */
#ifndef EM_PRIVATE_BFV_SPLIT_TEAM_H
#define EM_PRIVATE_BFV_SPLIT_TEAM_H

#include <mpi.h>

#include "private/bfv/scheme/partition.h"

/* Collective, for em_bfv_create. `*comm` must outlive the context. Operations then return MPI error
 * codes. */
em_bfv_team em_bfv_team_of(MPI_Comm *comm);

#endif
