/* A proxy's sealed connection to mpiexec. */
#ifndef EM_PM_UPLINK_H
#define EM_PM_UPLINK_H

#include "pm/tunnel.h"

/* Takes over the connected socket `wire`, waits for the handshake and the job secret, and returns a
 * local socket that leads to mpiexec, or -1. What is written there is delivered before the process
 * exits. Call it once. `config` must outlive the process, and its keys the call. */
int em_uplink_open(int wire, const em_tunnel_config *config, uint32_t proxy_id, em_error *error);

#endif
