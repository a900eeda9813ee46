/* A datatype's signature: the sequence of basic elements that it holds, wherever they lie.
 * A pair, such as MPI_DOUBLE_INT, is two elements, and a complex number is one. */
#ifndef EM_MPID_FIXES_SIGNATURE_H
#define EM_MPID_FIXES_SIGNATURE_H

#include <mpi.h>
#include <stdbool.h>

/* What one basic element counts for. */
typedef MPI_Count em_measure(MPI_Datatype element);

MPI_Count em_in_bytes(MPI_Datatype element);
MPI_Count em_in_elements(MPI_Datatype element);

MPI_Count em_signature_total(MPI_Datatype type, em_measure *measure);

/* Takes from `*amount` the most whole elements that it covers, going through `type` as often as it
 * needs, and returns what they come to by the other measure. */
MPI_Count em_signature_convert(MPI_Datatype type, MPI_Count *amount, em_measure *from,
                               em_measure *to);

/* Returns false to end the walk. */
typedef bool em_run_visitor(MPI_Datatype element, MPI_Count count, void *state);

/* Shows `visit` each run of equal elements in `count` of `type`. False if it ended the walk. */
bool em_signature_walk(MPI_Datatype type, MPI_Count count, em_run_visitor *visit, void *state);

/* The type of a complex number's two halves, or MPI_DATATYPE_NULL for any other element. */
MPI_Datatype em_half_of_complex(MPI_Datatype element);

#endif
