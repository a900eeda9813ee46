/* The connections between the jobs of a communicator that MPI_Comm_split or the like has made. */
#ifndef EM_DYNAMIC_SUBSETS_H
#define EM_DYNAMIC_SUBSETS_H

#include "job/mpich.h"

/* Both ends call it, before any collective on `comm`. Returns an MPI error. */
int em_open_connection(MPIR_Comm *comm, int rank);

/* These come at the start and the end of every commit. The second never waits for a duplicate,
 * which MPI_Comm_idup commits inside a poll. */
int em_note_subset(MPIR_Comm *comm);
int em_connect_subset(MPIR_Comm *comm);

#endif
