/* A collective call as the program made it. MPICH's bindings fill these in. */
#ifndef EM_COLL_ARGUMENTS_H
#define EM_COLL_ARGUMENTS_H

#include <stddef.h>

typedef enum {
    EM_ALLGATHER,
    EM_ALLGATHERV,
    EM_ALLREDUCE,
    EM_ALLTOALL,
    EM_ALLTOALLV,
    EM_ALLTOALLW,
    EM_BARRIER,
    EM_BCAST,
    EM_EXSCAN,
    EM_GATHER,
    EM_GATHERV,
    EM_REDUCE,
    EM_REDUCE_SCATTER,
    EM_REDUCE_SCATTER_BLOCK,
    EM_SCAN,
    EM_SCATTER,
    EM_SCATTERV,
    EM_COLLECTIVE_COUNT
} em_collective;

typedef enum { EM_BLOCKING, EM_NONBLOCKING, EM_PERSISTENT } em_form;

/* An MPI_Datatype or an MPI_Op. */
typedef int em_handle;
#define EM_NO_HANDLE 0

/* MPI_IN_PLACE */
#define EM_IN_PLACE ((void *)-1)

/* Named as in the MPI standard. Those that a collective lacks are zero. The arrays last only until
 * the call returns, so a plan must not point at them. */
typedef struct {
    const void *sendbuf;
    void *recvbuf, *buffer;
    ptrdiff_t count, sendcount, recvcount;
    const ptrdiff_t *sendcounts, *recvcounts, *displs, *sdispls, *rdispls;
    const em_handle *sendtypes, *recvtypes;
    em_handle datatype, sendtype, recvtype, op;
    int root;
} em_arguments;

/* In place of an MPI error code: the call is left to MPICH's algorithms, whose messages between
 * nodes the netmod seals like any others. */
#define EM_NOT_SERVED (-1)

#endif
