/* The one header through which our code reaches MPICH's insides. What newer versions of MPICH
 * change has a name of ours here, so that a move edits this file and not its users. */
#ifndef EM_JOB_MPICH_H
#define EM_JOB_MPICH_H

#include <mpidimpl.h>

#include <ch4i_comm.h>
#include <dataloop.h>
#include <mpidig_pt2pt_callbacks.h>
#include <mpidu_init_shm.h>
#include <utlist.h>
#ifdef HAVE_FORTRAN_BINDING
#include <mpii_fortlogical.h>
#endif

#include "net/message.h"

/* Tells the other ranks of a collective that this one has failed. */
typedef MPIR_Errflag_t em_error_flag;
#define EM_ERROR_FLAG_NONE MPIR_ERR_NONE
#define EM_ERROR_FLAG_OTHER MPIR_ERR_OTHER

typedef MPIR_Context_id_t em_context_id;

/* A job's number is that of its table of addresses, and this process's own is 0. In an
 * intercommunicator, `rank` is of the remote group. */
static inline em_peer_id em_peer_of(MPIR_Comm *comm, int rank)
{
    em_peer_id peer;
    MPIDIU_comm_rank_to_pid(comm, rank, &peer.rank, &peer.job);
    return peer;
}

/* True if the next two may be called on `comm`. */
static inline bool em_knows_nodes(const MPIR_Comm *comm)
{
    return comm->internode_table != NULL;
}

/* A communicator's nodes are numbered from 0. */
static inline int em_node_of(const MPIR_Comm *comm, int rank)
{
    return comm->internode_table[rank];
}

/* The index of `rank` among the communicator's ranks on this node, or -1 if it is on another. */
static inline int em_place_on_node(const MPIR_Comm *comm, int rank)
{
    return comm->intranode_table[rank];
}

/* The type as the program named it, fit to compare with MPI_DOUBLE and the like. MPICH 5's
 * bindings replace those names with internal ones. */
static inline MPI_Datatype em_named_type(MPI_Datatype type)
{
    return type;
}

/* An MPI error of that class, whose message is `text`, of 255 bytes at most. */
#define em_mpi_error(error_class, text)                                                            \
    MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, error_class,       \
                         "**fail", "%s", text)

/* The lock over the network, the on-node mailbox and MPICH's queues. It costs nothing below
 * MPI_THREAD_MULTIPLE. */
static inline void em_lock_transport(void)
{
    MPID_THREAD_CS_ENTER(VCI, MPIDI_VCI(0).lock);
}

static inline void em_unlock_transport(void)
{
    MPID_THREAD_CS_EXIT(VCI, MPIDI_VCI(0).lock);
}

#endif
