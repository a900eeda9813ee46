/* Tells the engine where the ranks of MPICH's communicators are, and connects those on a node. */
#ifndef EM_COLL_COMMUNICATORS_H
#define EM_COLL_COMMUNICATORS_H

#include "job/mpich.h"
#include "mpi/coll/encrypted/engine/comm.h"

/* Gives the slots their shared memory. Collective. If the system refuses it to any rank of a node,
 * that node's slots have no memory. */
int em_slots_join(em_slots *slots, MPIR_Comm *world);
void em_slots_part(em_slots *slots);

em_comm *em_comm_attach(MPIR_Comm *mpi, em_process *process);
void em_comm_detach(MPIR_Comm *mpi);

/* Made on first use, without communication. NULL if the engine cannot serve the communicator. */
static inline em_comm *em_comm_of(MPIR_Comm *mpi, em_process *process)
{
    /* Thread communicators have ranks of their own, and stream ones have progress of their own. */
    if (mpi->threadcomm || mpi->stream_comm_type != MPIR_STREAM_COMM_NONE)
        return NULL;
    return mpi->encrypted ? mpi->encrypted : em_comm_attach(mpi, process);
}

#endif
