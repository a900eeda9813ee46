#include "job/mpich.h"
#include "mpid/fixes/signature.h"

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint extent;
    MPIR_Datatype_get_extent_macro(type, extent);
    return extent;
}

bool em_type_is_empty(MPI_Datatype type)
{
    return em_in_bytes(type) == 0;
}

MPI_Aint em_total_count(const MPI_Aint counts[], int ranks)
{
    MPI_Aint total = 0;
    for (int rank = 0; rank < ranks; rank++)
        total += counts[rank];
    return total;
}

void em_scratch_bounds(MPI_Datatype type, MPI_Aint count, MPI_Aint *lowest, MPI_Aint *element_room)
{
    MPI_Aint last = (count - 1) * extent_of(type), span;
    MPIR_Type_get_true_extent_impl(type, lowest, &span);
    *lowest += MPL_MIN(last, 0);
    /* Elements that interleave, such as the columns of a matrix, share most of their span. */
    *element_room = count ? (span + labs(last) + count - 1) / count : 0;
}

MPI_Aint em_rooted_bytes(const MPIR_Comm *comm, int root, MPI_Aint root_count,
                         MPI_Datatype root_type, MPI_Aint count, MPI_Datatype type)
{
    if (root == MPI_PROC_NULL)
        return 0;
    if (root == MPI_ROOT || (root == comm->rank && comm->comm_kind == MPIR_COMM_KIND__INTRACOMM))
        return root_count * em_in_bytes(root_type) * comm->remote_size;
    return count * em_in_bytes(type) * comm->local_size;
}

int em_neighbor_to_receive(MPIR_Comm *comm, int turn)
{
    /* In each dimension of a grid, the block that is sent downwards, first, arrives from above. */
    return MPIR_Topology_get(comm)->kind == MPI_CART ? turn ^ 1 : turn;
}

static int copy(const void *from, MPI_Aint from_count, MPI_Datatype from_type, void *to,
                MPI_Aint to_count, MPI_Datatype to_type, MPIR_Sched_t schedule)
{
    return schedule ? MPIR_Sched_copy(from, from_count, from_type, to, to_count, to_type, schedule)
                    : MPIR_Localcopy(from, from_count, from_type, to, to_count, to_type);
}

int em_allgatherv_ring_of_bytes(const void *input, MPI_Aint input_count, MPI_Datatype input_type,
                                void *output, const MPI_Aint counts[], const MPI_Aint places[],
                                MPI_Datatype type, MPIR_Comm *comm, em_error_flag error_flag,
                                MPIR_Sched_t schedule)
{
    int ranks = comm->local_size, contiguous;
    MPI_Aint size = em_in_bytes(type), extent = extent_of(type), lowest, span;
    MPIR_Datatype_is_contig(type, &contiguous);
    MPIR_Type_get_true_extent_impl(type, &lowest, &span);

    /* Two arrays, and after them room for the packed blocks of a type with gaps. */
    MPI_Aint room =
        2 * ranks * sizeof(MPI_Aint) + !contiguous * size * em_total_count(counts, ranks);
    MPI_Aint *lengths = schedule ? MPIR_Sched_alloc_state(schedule, room) : malloc(room);
    if (!lengths)
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_OTHER, "**nomem", NULL);
    MPI_Aint *offsets = lengths + ranks, packed = 0;
    char *bytes = contiguous ? MPIR_get_contig_ptr(output, lowest) : (void *)(offsets + ranks);
    for (int rank = 0; rank < ranks; rank++) {
        lengths[rank] = counts[rank] * size;
        offsets[rank] = contiguous ? places[rank] * extent : packed;
        packed += lengths[rank];
    }

    bool in_place = input == MPI_IN_PLACE;
    if (in_place && !contiguous) {
        input = MPIR_get_contig_ptr(output, places[comm->rank] * extent);
        input_count = counts[comm->rank];
        input_type = type;
    }
    int error = schedule
                    ? MPIR_Iallgatherv_intra_sched_ring(input, input_count, input_type, bytes,
                                                        lengths, offsets, MPI_BYTE, comm, schedule)
                    : MPIR_Allgatherv_intra_ring(input, input_count, input_type, bytes, lengths,
                                                 offsets, MPI_BYTE, comm, error_flag);
    for (int rank = 0; rank < ranks && !contiguous && !error; rank++)
        if (!in_place || rank != comm->rank)
            error = copy(bytes + offsets[rank], lengths[rank], MPI_BYTE,
                         MPIR_get_contig_ptr(output, places[rank] * extent), counts[rank], type,
                         schedule);
    if (!schedule)
        free(lengths);
    return error;
}
