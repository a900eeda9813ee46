#include "mpi/coll/encrypted/communicators.h"

#include "job/abort.h"
#include "job/report.h"
#include "mpi/coll/encrypted/protection/group_keys.h"
#include "mpid/dynamic/other_jobs.h"
#include "shm/segment.h"

/* A rank's slots go in the memory nearest its cores. One that is not bound has no such memory. */
static void place_own_slots(const em_slots *slots)
{
    MPIR_hwtopo_gid_t memory = MPIR_hwtopo_get_obj_by_type(MPIR_HWTOPO_TYPE__DDR);
    if (memory != MPIR_HWTOPO_GID_ROOT)
        MPIR_hwtopo_mem_bind(em_slots_area(slots, slots->me), slots->area_bytes, memory);
}

/* The algorithms are named, because MPICH's own choice would set up more shared memory for them. */
int em_slots_join(em_slots *slots, MPIR_Comm *world)
{
    MPIR_Comm *node = world->node_comm;
    if (!node)
        return MPI_SUCCESS;
    size_t size = em_slots_init(slots, node->local_size, node->rank);
    em_segment_name name = {.id = -1};
    if (node->rank == 0)
        slots->memory = em_segment_create(size, &name);
    int mpi_errno =
        MPIR_Bcast_intra_binomial(&name, sizeof name, MPI_BYTE, 0, node, EM_ERROR_FLAG_NONE);
    if (node->rank != 0)
        slots->memory = em_segment_attach(&name, size);
    int has_failed = !slots->memory;
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Allreduce_intra_recursive_doubling(MPI_IN_PLACE, &has_failed, 1, MPI_INT,
                                                            MPI_MAX, node, EM_ERROR_FLAG_NONE);
    if (!has_failed) {
        place_own_slots(slots);
        return mpi_errno;
    }
    em_slots_part(slots);
    if (node->rank == 0)
        em_report_count("shared memory", "hosts that refused a System V segment", 1);
    return mpi_errno;
}

void em_slots_part(em_slots *slots)
{
    if (slots->memory)
        em_segment_detach(slots->memory);
    slots->memory = NULL;
}

/* The slots' owners are the job's ranks on this node, in order. Jobs share no memory, so another
 * job's ranks count as being on other nodes. */
static int slot_owner(int world_rank)
{
    int owner = 0;
    while (MPIR_Process.node_local_map[owner] != world_rank)
        owner++;
    return owner;
}

em_comm *em_comm_attach(MPIR_Comm *mpi, em_process *process)
{
    if (mpi->comm_kind != MPIR_COMM_KIND__INTRACOMM || mpi->local_size == 1 || !em_knows_nodes(mpi))
        return NULL;
    int *node_of = em_alloc((size_t)mpi->local_size * sizeof *node_of);
    for (int rank = 0; rank < mpi->local_size; rank++)
        node_of[rank] = em_node_of(mpi, rank);
    em_comm *comm = em_comm_create(process, mpi->local_size, mpi->rank, node_of);
    MPL_direct_free(node_of);
    comm->mpi = mpi;
    comm->context = mpi->context_id;
    comm->key_across_jobs = em_key_across_jobs(mpi);
    for (int i = 0; process->slots.memory && i < comm->local_size; i++)
        comm->slot_owners[i] = slot_owner(em_peer_of(mpi, comm->local_ranks[i]).rank);
    return mpi->encrypted = comm;
}

void em_comm_detach(MPIR_Comm *mpi)
{
    if (mpi->encrypted)
        em_group_keys_free(mpi->encrypted);
    MPL_direct_free(mpi->encrypted);
    mpi->encrypted = NULL;
}
