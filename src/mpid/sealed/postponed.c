/* On-node sends that wait for room in a receiver's ring. MPICH keeps them in one queue and retries
 * only its first, so a rank that is computing would hold up what is meant for the others. Here that
 * queue holds one send for each receiver, and the rest wait behind it. All calls hold the VCI lock.
 */
#include "mpid/sealed/netmod.h"

#include <utlist.h>

#define FIRSTS MPIDI_POSIX_global.per_vci[0].postponed_queue

typedef struct MPIDI_POSIX_am_request_header postponed;

typedef struct {
    bool has_first;
    postponed *followers;
} line;

static line *lines; /* by local rank */
static unsigned removals;

static line *line_of(int rank)
{
    return &lines[MPIDI_POSIX_global.local_ranks[rank]];
}

bool em_postponed_precedes(int rank)
{
    return FIRSTS && line_of(rank)->has_first;
}

void em_postponed_add(postponed *send)
{
    if (!lines) {
        size_t bytes = (size_t)MPIR_Process.local_size * sizeof *lines;
        lines = memset(em_alloc(bytes), 0, bytes);
    }
    line *waiting = line_of(send->dst_grank);
    if (waiting->has_first)
        DL_APPEND(waiting->followers, send);
    else
        DL_APPEND(FIRSTS, send);
    waiting->has_first = true;
}

void em_postponed_remove(postponed *send)
{
    line *waiting = line_of(send->dst_grank);
    postponed *next = waiting->followers;
    DL_DELETE(FIRSTS, send);
    removals++;
    waiting->has_first = next != NULL;
    if (next) {
        DL_DELETE(waiting->followers, next);
        DL_APPEND(FIRSTS, next);
    }
}

unsigned em_postponed_removals(void)
{
    return removals;
}

void em_postponed_pass_over(postponed *send)
{
    DL_DELETE(FIRSTS, send);
    DL_APPEND(FIRSTS, send);
}

bool em_postponed_any(void)
{
    return MPIDI_global.is_initialized && FIRSTS;
}

void em_postponed_free(void)
{
    MPL_free(lines);
    lines = NULL;
}
