/* A message's handler can complete the last request on a freed communicator. Destroying that polls
 * for messages and runs the program's callbacks, so it waits until the handler has returned. */
#include "mpid/sealed/netmod.h"

#include <sys/queue.h>

#include "shm/mailbox.h"

typedef struct entry {
    MPIR_Comm *comm;
    SLIST_ENTRY(entry) all;
} entry;

static SLIST_HEAD(, entry) doomed;

static bool is_in_handler(void)
{
    return (em_network && em_net_is_in_progress(em_network)) || em_mailbox_is_reading();
}

bool em_destroys_later(MPIR_Comm *comm)
{
    /* With threads MPICH does not poll there, and the handler may be another thread's. */
    if (MPIR_IS_THREADED || !is_in_handler())
        return false;
    entry *added = em_alloc(sizeof *added);
    added->comm = comm;
    SLIST_INSERT_HEAD(&doomed, added, all);
    return true;
}

/* An error would belong to no call of the program's, so it is dropped, as MPICH does. */
void em_destroy_doomed(void)
{
    for (entry *first; (first = SLIST_FIRST(&doomed)) && !is_in_handler();) {
        MPIR_Comm *comm = first->comm;
        SLIST_REMOVE_HEAD(&doomed, all);
        MPL_free(first);
        (void)MPIR_Comm_delete_internal(comm);
    }
}
