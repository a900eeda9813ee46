/* A UCP context and worker that offer active messages and a way to sleep, and nothing else. */
#ifndef EM_NET_UCX_WORKER_H
#define EM_NET_UCX_WORKER_H

#include "net/ucx/wakeup.h"
#include "net/wire.h"

typedef struct {
    ucp_context_h context;
    ucp_worker_h handle;
    em_ucx_wakeup wakeup;
    bool has_wakeup;
    em_address address;
    size_t fragment_bytes; /* the size that suits the transports in use */
    bool uses_tcp;
    char devices[256]; /* such as "rc_mlx5/mlx5_0:1", separated by commas */
} em_ucx_worker;

/* Returns 0 or em_fail(). `on_message` runs inside ucp_worker_progress, and is given `argument`. */
EM_MUST_CHECK int em_ucx_worker_start(em_ucx_worker *worker, const em_wire_options *options,
                                      ucp_am_recv_callback_t on_message, void *argument,
                                      em_error *error);
void em_ucx_worker_stop(em_ucx_worker *worker);

#endif
