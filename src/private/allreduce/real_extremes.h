/* MIN and MAX of reals among a party's own ranks, by the rules that hold between parties: any NaN
 * wins, and -0 is less than +0. MPI's own operations could drop a NaN. */
#ifndef EM_PRIVATE_ALLREDUCE_REAL_EXTREMES_H
#define EM_PRIVATE_ALLREDUCE_REAL_EXTREMES_H

#include <mpi.h>

/* Both take MPI_FLOAT and MPI_DOUBLE. */
MPI_User_function_c em_real_minimum, em_real_maximum;

#endif
