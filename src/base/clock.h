#ifndef EM_BASE_CLOCK_H
#define EM_BASE_CLOCK_H

#include <time.h>

static inline double em_clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double em_now(void)
{
    return em_clock_seconds(CLOCK_MONOTONIC);
}

/* Good to a few milliseconds, and cheap enough for every poll. */
static inline double em_now_coarse(void)
{
    return em_clock_seconds(CLOCK_MONOTONIC_COARSE);
}

#endif
