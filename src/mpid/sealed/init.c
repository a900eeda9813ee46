/* The netmod's start and end. It starts in the local part of MPICH's initialisation, which
 * MPI_Init, MPI_Init_thread and MPI_Session_init all pass through. */
#include "mpid/sealed/netmod.h"

#include "job/job.h"
#include "mpid/dynamic/other_jobs.h"
#include "mpid/dynamic/ports.h"
#include "mpid/fixes/on_node_queue.h"
#include "mpid/fixes/unmatched_store.h"

int MPIDI_NM_init_local(int *tag_bits)
{
    *tag_bits = MPIR_TAG_BITS_DEFAULT;
    em_other_jobs_start();
    em_expected_start();
    em_job_start(&(em_net_callbacks){.deliver = em_on_message,
                                     .announce = em_on_announce,
                                     .segment = em_on_segment,
                                     .complete = em_on_complete,
                                     .pack = em_on_pack,
                                     .sent = em_on_sent});
    return MPI_SUCCESS;
}

int MPIDI_NM_mpi_finalize_hook(void)
{
    em_ports_close_all();
    em_job_stop();
    em_unmatched_store_free();
    em_on_node_queue_free();
    return MPI_SUCCESS;
}
