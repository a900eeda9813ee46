/* Waiting for another job, which may take hours: MPI's progress goes on, with short sleeps. */
#ifndef EM_DYNAMIC_PATIENCE_H
#define EM_DYNAMIC_PATIENCE_H

#include "net/port/port.h"

/* It starts zeroed, and then never gives up. */
typedef struct em_patience {
    double deadline;     /* a time of em_now(), or 0 */
    const char *if_late; /* the error's text */

    /* Called twenty times a second. Returns em_fail() to give up. */
    int (*check)(const struct em_patience *patience, em_error *error);
    int subject; /* for `check` */

    double next_check;
    int idle_polls;
} em_patience;

/* An em_waiter's function, for at most EM_VISITORS_MAX + 1 sources. The caller does not hold the
 * transport's lock. */
bool em_wait_patiently(void *patience, struct pollfd *sources, int count, em_error *error);

static inline em_waiter em_waiter_of(em_patience *patience)
{
    return (em_waiter){em_wait_patiently, patience};
}

#endif
