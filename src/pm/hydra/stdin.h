/* Standard input's way from mpiexec to rank 0, a block at a time. The proxy asks for the next block
 * with an empty CMD_STDIN once the rank's pipe has taken the last. */
#ifndef EM_PM_HYDRA_STDIN_H
#define EM_PM_HYDRA_STDIN_H

#include "hydra.h"

/* In mpiexec: sends the next block to `proxy` when there is one, or an empty one at the end. */
HYD_status em_stdin_send_next(struct HYD_proxy *proxy);

/* In the proxy: reads a block of `size` bytes from `control`, and passes it on as `*pipe` allows.
 */
HYD_status em_stdin_deliver(int control, int size, int *pipe);

#endif
