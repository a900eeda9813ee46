/* The MPIX functions through which a program can ask about its protection. */
#include <json.h>

#include "job/job.h"
#include "job/mpich.h"
#include "job/network.h"
#include "job/report.h"

int MPIX_Query_encryption_support(void)
{
    return 1;
}

int MPIX_Get_encryption_info(MPI_Info *info)
{
    if (!em_job_is_running())
        return MPI_ERR_OTHER;
    int mpi_errno = PMPI_Info_create(info);
    em_lock_transport();
    json_object_object_foreach(em_report_facts(), name, text)
    {
        if (mpi_errno == MPI_SUCCESS)
            mpi_errno = PMPI_Info_set(*info, name, json_object_get_string(text));
    }
    em_unlock_transport();
    return mpi_errno;
}

int MPIX_Check_encrypted_path(int world_rank, char *why)
{
    em_error error = {""};
    int state = world_rank == MPIR_Process.rank;
    if (!em_job_is_running() || !MPIR_Process.comm_world || world_rank < 0 ||
        world_rank >= MPIR_Process.size)
        state = em_fail(&error, "MPI is not initialised, or the job has no rank %d", world_rank);
    while (state == 0) {
        em_lock_transport();
        state = em_net_probe(em_network, em_in_own_job(world_rank), &error);
        em_unlock_transport();
        MPID_Progress_poke();
    }
    MPL_strncpy(why, error.text, MPI_MAX_ERROR_STRING);
    return state > 0 ? MPI_SUCCESS : MPI_ERR_OTHER;
}
