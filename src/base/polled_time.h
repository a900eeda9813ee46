/* A clock for time limits in a polling loop. It stands still while the process computes or is
 * suspended, so that such a pause never counts towards a timeout. */
#ifndef EM_BASE_POLLED_TIME_H
#define EM_BASE_POLLED_TIME_H

#include "base/clock.h"

/* The most that the time between two polls can count for. */
#define EM_POLL_GAP_MAX_SECONDS 0.05

/* Starts as zeros. */
typedef struct {
    double seconds;
    double last_poll; /* a time of em_now_coarse() */
} em_polled_time;

/* Call it at every poll. Returns the seconds spent polling so far. */
static inline double em_polled_time_advance(em_polled_time *time)
{
    double now = em_now_coarse(), gap = now - time->last_poll;
    time->last_poll = now;
    return time->seconds += gap < EM_POLL_GAP_MAX_SECONDS ? gap : EM_POLL_GAP_MAX_SECONDS;
}

#endif
