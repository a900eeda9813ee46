#include "mpid/fixes/mailbox_memory.h"

#include "job/abort.h"
#include "job/mpich.h"
#include "shm/bell.h"
#include "shm/mailbox.h"

static void *memory;

int em_mailbox_open(int cells, int cell_bytes)
{
    int ranks = MPIR_Process.local_size;
    size_t bytes = em_mailbox_bytes(ranks, cells, (size_t)cell_bytes);
    int mpi_errno = MPIDU_Init_shm_alloc(bytes + (size_t)ranks * sizeof(em_bell), &memory);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    if (em_mailbox_attach(memory, ranks, MPIR_Process.local_rank, cells, (size_t)cell_bytes) != 0)
        em_out_of_memory();
    em_bells_attach((em_bell *)((char *)memory + bytes), MPIR_Process.local_rank);
    return MPI_SUCCESS;
}

int em_mailbox_close(void)
{
    em_bells_detach();
    em_mailbox_detach();
    return MPIDU_Init_shm_free(memory);
}
