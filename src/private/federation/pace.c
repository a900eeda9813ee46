#include "private/federation/pace.h"

#include <sched.h>

#include "base/clock.h"

/* A yield that takes this long has let another process run. */
#define SLOW_YIELD_SECONDS 1.5e-6

/* Sleeping and waking cost more than a short message does, but yielding processes take turns from
 * one that has a long message to work on. */
#define SLOW_YIELDS_IF_BRIEF 64
#define SLOW_YIELDS_OTHERWISE 2
#define POLLING_SECONDS 1e-3

/* Data ends a sleep at once. These bound the pauses in MPI's own progress. */
#define SHORT_SLEEPS_SECONDS 1.0
#define SHORT_SLEEP_MILLISECONDS 5
#define LONG_SLEEP_MILLISECONDS 50

int em_pace_idle(em_pace *pace, bool is_brief)
{
    double now = em_now();
    if (pace->since == 0)
        pace->since = now;
    double waited = now - pace->since;
    if (waited > POLLING_SECONDS ||
        pace->slow_yields >= (is_brief ? SLOW_YIELDS_IF_BRIEF : SLOW_YIELDS_OTHERWISE))
        return waited < SHORT_SLEEPS_SECONDS ? SHORT_SLEEP_MILLISECONDS : LONG_SLEEP_MILLISECONDS;
    sched_yield();
    pace->slow_yields += em_now() - now > SLOW_YIELD_SECONDS;
    return 0;
}
