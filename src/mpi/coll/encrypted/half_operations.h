/* Rows for MPICH's tables of predefined operations, through patch 036. They give the 16-bit real
 * types to the engine's kernels, so that MPI_Reduce_local, accumulates and MPICH's own collectives
 * give the engine's bits. Other types go on to MPICH's functions. Include it after mpiimpl.h. */
#ifndef EM_COLL_HALF_OPERATIONS_H
#define EM_COLL_HALF_OPERATIONS_H

MPIR_op_function em_mpi_max, em_mpi_min, em_mpi_sum, em_mpi_prod;
MPIR_Op_check_dtype_fn em_mpi_max_check, em_mpi_min_check, em_mpi_sum_check, em_mpi_prod_check;

#endif
