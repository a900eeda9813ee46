/* A descriptor on which the service thread can sleep until UCX has work.
 *
 * UCX signals only after it has been armed, which takes system calls and the right to use the
 * worker. So the thread only asks for that, and the next poll does it, whoever makes it. Until then
 * the descriptor is still armed from before, or readable. UCX cannot leave out messages. */
#ifndef EM_NET_UCX_WAKEUP_H
#define EM_NET_UCX_WAKEUP_H

#include <stdatomic.h>

#include "net/ucx/library.h"

typedef struct {
    int descriptor, timer;
    atomic_bool should_arm;
} em_ucx_wakeup;

/* Call em_ucx_wakeup_stop afterwards only if it succeeds. */
EM_MUST_CHECK ucs_status_t em_ucx_wakeup_start(em_ucx_wakeup *wakeup, ucp_worker_h worker);
void em_ucx_wakeup_stop(em_ucx_wakeup *wakeup);

/* Returns the descriptor. Any thread may call it at any time. */
int em_ucx_wakeup_request(em_ucx_wakeup *wakeup);

/* Call it in place of ucp_worker_progress, when `should_arm` is set. */
void em_ucx_wakeup_arm(em_ucx_wakeup *wakeup, ucp_worker_h worker);

#endif
