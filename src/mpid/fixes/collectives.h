/* What the repairs to MPICH's own collective algorithms call. All of MPICH includes this. */
#ifndef EM_MPID_FIXES_COLLECTIVES_H
#define EM_MPID_FIXES_COLLECTIVES_H

/* One rank may describe nothing as no elements, and another as several empty ones. Whatever they
 * decide together must depend on this, and not on the count. */
#define EM_NO_DATA(count, type)                                                                    \
    ((count) == 0 || (!HANDLE_IS_BUILTIN(type) && em_type_is_empty(type)))
bool em_type_is_empty(MPI_Datatype type);

MPI_Aint em_total_count(const MPI_Aint counts[], int ranks);

/* For a temporary buffer of `count` elements, which run downwards if the extent is negative:
 * count * `element_room` bytes hold them, and the first of those is at offset `lowest`. */
void em_scratch_bounds(MPI_Datatype type, MPI_Aint count, MPI_Aint *lowest, MPI_Aint *element_room);

/* The bytes that a gather or scatter on an intercommunicator moves. The root describes a block with
 * the first count and type, and the ranks of the other group with the second. */
MPI_Aint em_rooted_bytes(const MPIR_Comm *comm, int root, MPI_Aint root_count,
                         MPI_Datatype root_type, MPI_Aint count, MPI_Datatype type);

/* Which block of a neighbourhood alltoall takes the `turn`th receive. The order decides what
 * matches where a process is a neighbour more than once. */
int em_neighbor_to_receive(MPIR_Comm *comm, int turn);

/* MPICH's ring allgatherv, on bytes: its ranks must cut each block at the same places, whatever
 * their datatypes. It runs at once if `schedule` is NULL. */
struct MPIDU_Sched;
int em_allgatherv_ring_of_bytes(const void *input, MPI_Aint input_count, MPI_Datatype input_type,
                                void *output, const MPI_Aint counts[], const MPI_Aint places[],
                                MPI_Datatype type, MPIR_Comm *comm, MPIR_Errflag_t error_flag,
                                struct MPIDU_Sched *schedule);

#endif
