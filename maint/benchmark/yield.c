/* Preloaded into other MPI libraries when ranks outnumber cores. They spin while they wait, so a
 * rank with work would wait for a whole time slice, and the comparison would flatter us. UCX polls
 * with epoll_wait; an empty poll gives up the core. */
#include <sched.h>
#include <stddef.h>
#include <sys/epoll.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout)
{
    int ready = epoll_pwait(poller, events, capacity, timeout, NULL);
    if (ready == 0)
        sched_yield();
    return ready;
}
