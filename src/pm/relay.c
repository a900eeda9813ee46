#include "pm/relay.h"

#include <signal.h>
#include <string.h>

int em_relay_start(pthread_t *thread, void *(*run)(void *), void *argument, em_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? em_fail(error, "cannot start a thread: %s", strerror(failure)) : 0;
}

bool em_relay_wait(struct pollfd *fds, size_t count, time_t *last_tick)
{
    (void)poll(fds, count, 1000);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    bool tick = *last_tick != 0 && now.tv_sec != *last_tick;
    *last_tick = now.tv_sec;
    return tick;
}
