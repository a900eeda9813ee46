/* The ucx wire's UCP context and worker, set up so that UCX can reach none of the program's memory:
 * active messages only, no registration cache or memory hooks, no on-demand paging. */
#ifndef EM_NET_UCX_WORKER_H
#define EM_NET_UCX_WORKER_H

#include "net/ucx/library.h"
#include "net/wire.h"

#define EM_UCX_MESSAGE_ID 0

/* No rank sends more payload in one active message, whatever its settings. */
#define EM_UCX_PIECE_MAX_BYTES ((size_t)136 << 10)

typedef struct {
    ucp_worker_h worker;
    em_address address;
    size_t piece_bytes; /* the payload size that suits the transports in use */
    char devices[256];  /* such as "rc_mlx5/mlx5_0:1", separated by commas */
} em_ucx_state;

extern em_ucx_state em_ucx;

/* Returns 0 or em_fail(). `on_message` runs inside ucp_worker_progress. */
EM_MUST_CHECK int em_ucx_worker_start(const em_wire_options *options,
                                      ucp_am_recv_callback_t on_message, em_error *error);
void em_ucx_worker_stop(void);

#endif
