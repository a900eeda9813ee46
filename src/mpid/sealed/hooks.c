/* The rest of ch4's netmod interface. The netmod keeps no state in the objects that these calls
 * concern, so each call does nothing or passes to mpid/dynamic or MPICH's active-message code.
 * Those for dynamic processes are never reached, as mpid/dynamic takes over above them. */
#include "job/mpich.h"
#include "mpid/dynamic/subsets.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

#define DEFINE(name, parameters, result)                                                           \
    int MPIDI_NM_##name parameters                                                                 \
    {                                                                                              \
        return result;                                                                             \
    }
#define NOTHING(name, parameters) DEFINE(name, parameters, MPI_SUCCESS)
#define UNUSED(name, parameters) DEFINE(name, parameters, MPI_ERR_INTERN)
#define PASS(name, parameters, ...) DEFINE(name, parameters, MPIDIG_##name(__VA_ARGS__))

/* clang-format off */
NOTHING(init_world, (void))
NOTHING(post_init, (void))
NOTHING(comm_set_hints, (MPIR_Comm *comm_ptr, MPIR_Info *info))
DEFINE(mpi_comm_commit_pre_hook, (MPIR_Comm *comm), em_note_subset(comm))
DEFINE(mpi_comm_commit_post_hook, (MPIR_Comm *comm), em_connect_subset(comm))
NOTHING(mpi_comm_free_hook, (MPIR_Comm *comm))
NOTHING(mpi_win_create_hook, (MPIR_Win *win))
NOTHING(mpi_win_allocate_hook, (MPIR_Win *win))
NOTHING(mpi_win_allocate_shared_hook, (MPIR_Win *win))
NOTHING(mpi_win_create_dynamic_hook, (MPIR_Win *win))
NOTHING(mpi_win_attach_hook, (MPIR_Win *win, void *base, MPI_Aint size))
NOTHING(mpi_win_detach_hook, (MPIR_Win *win, const void *base))
NOTHING(mpi_win_free_hook, (MPIR_Win *win))
NOTHING(mpi_type_commit_hook, (MPIR_Datatype *datatype_p))
NOTHING(mpi_type_free_hook, (MPIR_Datatype *datatype_p))
NOTHING(mpi_op_commit_hook, (MPIR_Op *op_p))
NOTHING(mpi_op_free_hook, (MPIR_Op *op_p))

PASS(mpi_psend_init, (const void *buf, int partitions, MPI_Aint count, MPI_Datatype datatype, int
     rank, int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *av, MPIR_Request **req_p),
     buf, partitions, count, datatype, rank, tag, comm, info, req_p)
PASS(mpi_precv_init, (void *buf, int partitions, MPI_Aint count, MPI_Datatype datatype, int rank,
     int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *av, MPIR_Request **req_p), buf,
     partitions, count, datatype, rank, tag, comm, info, req_p)
PASS(mpi_free_mem, (void *ptr), ptr)
PASS(mpi_win_set_info, (MPIR_Win *win, MPIR_Info *info), win, info)
PASS(mpi_win_get_info, (MPIR_Win *win, MPIR_Info **info_p), win, info_p)
PASS(mpi_win_free, (MPIR_Win **win_p), win_p)
PASS(mpi_win_create, (void *base, MPI_Aint length, int disp_unit, MPIR_Info *info, MPIR_Comm
     *comm_ptr, MPIR_Win **win_p), base, length, disp_unit, info, comm_ptr, win_p)
PASS(mpi_win_attach, (MPIR_Win *win, void *base, MPI_Aint size), win, base, size)
PASS(mpi_win_allocate_shared, (MPI_Aint size, int disp_unit, MPIR_Info *info, MPIR_Comm *comm_ptr,
     void **baseptr_p, MPIR_Win **win_p), size, disp_unit, info, comm_ptr, baseptr_p, win_p)
PASS(mpi_win_detach, (MPIR_Win *win, const void *base), win, base)
PASS(mpi_win_allocate, (MPI_Aint size, int disp_unit, MPIR_Info *info, MPIR_Comm *comm, void
     *baseptr, MPIR_Win **win_p), size, disp_unit, info, comm, baseptr, win_p)
PASS(mpi_win_create_dynamic, (MPIR_Info *info, MPIR_Comm *comm, MPIR_Win **win_p), info, comm,
     win_p)

UNUSED(get_local_upids, (MPIR_Comm *comm, int **local_upid_size, char **local_upids))
UNUSED(upids_to_gpids, (int size, int *remote_upid_size, char *remote_upids, uint64_t
     *remote_gpids))
UNUSED(dynamic_send, (uint64_t remote_gpid, int tag, const void *buf, int size, int timeout))
UNUSED(dynamic_recv, (int tag, void *buf, int size, int timeout))
/* clang-format on */

void *MPIDI_NM_mpi_alloc_mem(MPI_Aint size, MPIR_Info *info)
{
    return MPIDIG_mpi_alloc_mem(size, info);
}

int MPIDI_NM_init_vcis(int num_vcis, int *num_vcis_actual)
{
    *num_vcis_actual = 1;
    return MPI_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
