#include "job/abort.h"
#include "job/wait.h"

/* Each holds a request and a copy of its header, about 1 KiB. */
#define UNACKNOWLEDGED_MAX 16384

void em_pace_one_sided(MPIR_cc_t *unacknowledged)
{
    if (MPIR_cc_get(*unacknowledged) <= UNACKNOWLEDGED_MAX)
        return;
    em_unlock_transport();
    while (MPIR_cc_get(*unacknowledged) > UNACKNOWLEDGED_MAX / 2) {
        if (em_poll() != MPI_SUCCESS)
            em_abort("rank %d met an MPI error while it waited for earlier one-sided calls.",
                     MPIR_Process.rank);
    }
    em_lock_transport();
}
