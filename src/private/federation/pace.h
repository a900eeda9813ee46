/* How a lane waits: it polls while that costs nobody a core, and sleeps otherwise. */
#ifndef EM_PRIVATE_FEDERATION_PACE_H
#define EM_PRIVATE_FEDERATION_PACE_H

#include <stdbool.h>

/* One wait. Starts as zeros. */
typedef struct {
    int slow_yields;
    double since;
} em_pace;

/* After a poll that found nothing. Returns 0 to poll again, having perhaps yielded the core, or
 * else the most milliseconds to sleep. `is_brief` says that the wait is for a short message. */
int em_pace_idle(em_pace *pace, bool is_brief);

#endif
