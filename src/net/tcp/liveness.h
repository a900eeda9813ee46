/* Telling a TCP peer that is gone from one that is quiet, slow to read, or behind a short outage.
 *
 * Silence for the timeout proves nothing, because TCP sends ever less often while it gets no
 * answer. A host is dead only if it still does not answer a packet that left a whole timeout after
 * the first unanswered one. That takes up to twice the timeout, and a few seconds. */
#ifndef EM_NET_TCP_LIVENESS_H
#define EM_NET_TCP_LIVENESS_H

#include <stdbool.h>

#define EM_TIMEOUT_MAX_SECONDS 36000

/* One for each socket. Starts as zeros. Times are those of em_now_coarse(). */
typedef struct {
    enum { EM_ANSWERING, EM_SILENT, EM_AWAITS_LAST_TRY, EM_AWAITS_LAST_ANSWER } stage;
    double silent_since, stage_ends;
    unsigned unanswered; /* packets, at the last look */
} em_liveness;

/* Makes an idle socket send probes, leaves the verdict to em_socket_is_dead, and turns off Nagle's
 * delay. */
void em_socket_watch(int fd, int timeout);

/* Ask about once a second. Asking less often only delays the verdict. */
bool em_socket_is_dead(em_liveness *liveness, int fd, int timeout);

#endif
