#include "mpid/dynamic/patience.h"

#include "base/clock.h"
#include "job/abort.h"
#include "job/network.h"
#include "job/wait.h"

#define CHECK_SECONDS 0.05

/* Shared memory and the ucx wire cannot end a sleep, so they get some polls first, and it is short.
 */
#define POLLS_BEFORE_SLEEP 32
#define SLEEP_MILLISECONDS 1

static void sleep_on(const struct pollfd *sources, int count)
{
    struct pollfd all[EM_VISITORS_MAX + 2];
    em_lock_transport();
    all[0] = (struct pollfd){em_network ? em_net_descriptor(em_network) : -1, POLLIN, 0};
    em_unlock_transport();
    for (int i = 0; i < count; i++)
        all[1 + i] = sources[i];
    poll(all, (nfds_t)count + 1, SLEEP_MILLISECONDS);
}

bool em_wait_patiently(void *context, struct pollfd *sources, int count, em_error *error)
{
    em_patience *patience = context;
    bool is_sleepy = patience->idle_polls >= POLLS_BEFORE_SLEEP;
    em_idle_watch(!is_sleepy);
    if (em_poll() != MPI_SUCCESS)
        em_abort("rank %d met an MPI error while it waited for another job.", MPIR_Process.rank);
    if (!em_idle_has_run())
        patience->idle_polls = 0;
    else if (is_sleepy)
        sleep_on(sources, count);
    else
        patience->idle_polls++;

    double now = em_now();
    if (patience->deadline > 0 && now > patience->deadline) {
        em_fail(error, "%s", patience->if_late);
        return false;
    }
    if (!patience->check || now < patience->next_check)
        return true;
    patience->next_check = now + CHECK_SECONDS;
    return patience->check(patience, error) == 0;
}
