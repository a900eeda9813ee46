/* What MPICH calls, through patches/3x. Include it after mpiimpl.h.
 *
 * Each em_mpi_xxx takes the arguments of MPIR_Xxx, and passes to it the calls that it does not
 * serve. Those still cross the network through the sealed netmod. */
#ifndef EM_COLL_HOOKS_H
#define EM_COLL_HOOKS_H

/* Reads the settings and the tuning table, and ends the job if either is bad. */
void em_coll_init(void);

/* Sets up the node's shared memory. Collective. */
int em_coll_join_world(MPIR_Comm *world);

void em_coll_finalize(void);

/* Releases what was kept for a communicator that is being destroyed. */
void em_comm_forget(MPIR_Comm *comm);

int em_mpi_allreduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type,
                     MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t errflag);
int em_mpi_iallreduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type,
                      MPI_Op op, MPIR_Comm *comm, MPIR_Request **request);
int em_mpi_allreduce_init(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type,
                          MPI_Op op, MPIR_Comm *comm, MPIR_Info *info, MPIR_Request **request);

/* `persistent` is what em_mpi_allreduce_init left in its request. */
int em_persistent_start(void *persistent, MPIR_Request **request);
void em_persistent_free(void *persistent);

int em_mpi_reduce(const void *sendbuf, void *recvbuf, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                  int root, MPIR_Comm *comm, MPIR_Errflag_t errflag);
int em_mpi_reduce_scatter(const void *sendbuf, void *recvbuf, const MPI_Aint counts[],
                          MPI_Datatype type, MPI_Op op, MPIR_Comm *comm, MPIR_Errflag_t errflag);
int em_mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Aint count,
                                MPI_Datatype type, MPI_Op op, MPIR_Comm *comm,
                                MPIR_Errflag_t errflag);
int em_mpi_bcast(void *buffer, MPI_Aint count, MPI_Datatype type, int root, MPIR_Comm *comm,
                 MPIR_Errflag_t errflag);
int em_mpi_allgather(const void *sendbuf, MPI_Aint send_count, MPI_Datatype send_type,
                     void *recvbuf, MPI_Aint recv_count, MPI_Datatype recv_type, MPIR_Comm *comm,
                     MPIR_Errflag_t errflag);
int em_mpi_barrier(MPIR_Comm *comm, MPIR_Errflag_t errflag);

#endif
