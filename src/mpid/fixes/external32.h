/* The standard's portable representation: big-endian, with fixed sizes and no padding. */
#ifndef EM_MPID_FIXES_EXTERNAL32_H
#define EM_MPID_FIXES_EXTERNAL32_H

#include <mpi.h>

/* The bytes that one of `type` takes. */
MPI_Count em_external32_size(MPI_Datatype type);

/* `packed` has room for `count` of `type`. */
void em_external32_pack(const void *data, MPI_Count count, MPI_Datatype type, void *packed);

/* Unpacks the whole elements among `size` bytes, which hold at most `count` of `type`. Returns
 * their size in memory. */
MPI_Count em_external32_unpack(const void *packed, MPI_Count size, void *data, MPI_Count count,
                               MPI_Datatype type);

/* A new, committed type of bytes, which lie where `type` puts its elements in a file.
 * Displacements given in elements shrink with those; displacements given in bytes stay. */
MPI_Datatype em_external32_layout(MPI_Datatype type);

#endif
