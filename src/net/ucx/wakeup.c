#ifdef HAVE_UCX
#include "net/ucx/wakeup.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Some transports never signal, and a poll of the program's can leave UCX halfway through a step.
 */
#define LONGEST_SLEEP_NANOSECONDS 250000000

/* UCX refuses while it has work, and once more after a signal. */
#define ARMING_ATTEMPTS 4

static bool watch(int set, int source)
{
    return epoll_ctl(set, EPOLL_CTL_ADD, source, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

ucs_status_t em_ucx_wakeup_start(em_ucx_wakeup *wakeup, ucp_worker_h worker)
{
    int events;
    ucs_status_t status = em_ucp.ucp_worker_get_efd(worker, &events);
    if (status != UCS_OK)
        return status;
    wakeup->descriptor = epoll_create1(EPOLL_CLOEXEC);
    wakeup->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    wakeup->should_arm = true;
    struct timespec period = {.tv_nsec = LONGEST_SLEEP_NANOSECONDS};
    if (watch(wakeup->descriptor, events) && watch(wakeup->descriptor, wakeup->timer) &&
        timerfd_settime(wakeup->timer, 0, &(struct itimerspec){period, period}, NULL) == 0)
        return UCS_OK;
    em_ucx_wakeup_stop(wakeup);
    return UCS_ERR_NO_RESOURCE;
}

void em_ucx_wakeup_stop(em_ucx_wakeup *wakeup)
{
    if (wakeup->descriptor >= 0)
        close(wakeup->descriptor);
    if (wakeup->timer >= 0)
        close(wakeup->timer);
}

int em_ucx_wakeup_request(em_ucx_wakeup *wakeup)
{
    wakeup->should_arm = true;
    return wakeup->descriptor;
}

void em_ucx_wakeup_arm(em_ucx_wakeup *wakeup, ucp_worker_h worker)
{
    wakeup->should_arm = false;
    uint64_t expiries;
    (void)!read(wakeup->timer, &expiries, sizeof expiries);
    for (int i = 0; i < ARMING_ATTEMPTS; i++) {
        if (!em_ucp.ucp_worker_progress(worker) && em_ucp.ucp_worker_arm(worker) != UCS_ERR_BUSY)
            return;
    }
    em_ucp.ucp_worker_signal(worker);
}
#endif
