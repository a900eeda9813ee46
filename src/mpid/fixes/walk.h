/* Packs or unpacks a buffer in parts of any size, in order. MPICH's own walk over a datatype cannot
 * stop within a basic element, and starting it anew for each part would be quadratic. */
#ifndef EM_FIXES_WALK_H
#define EM_FIXES_WALK_H

#include "job/mpich.h"

typedef struct em_walk em_walk;

/* Holds a reference to `type`. Ends the job if there is no memory. */
em_walk *em_walk_begin(const void *buffer, MPI_Aint count, MPI_Datatype type);
void em_walk_end(em_walk *walk);

/* The buffer must have that many bytes left. A walk does one or the other. */
void em_walk_pack(em_walk *walk, void *packed, size_t size);
void em_walk_unpack(em_walk *walk, const void *packed, size_t size);

/* After unpacking: the bytes at the end that are only part of an element, and were not stored. */
size_t em_walk_leftover(const em_walk *walk);

#endif
