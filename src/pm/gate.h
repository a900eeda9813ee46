/* mpiexec's control port. A thread answers whoever connects, and Hydra hears of a connection only
 * once it has proved to be a proxy's. Strangers are dropped without a word. */
#ifndef EM_PM_GATE_H
#define EM_PM_GATE_H

#include "pm/tunnel.h"

/* Serves a copy of `listener` for the rest of the process, which `config` must outlive. Returns a
 * descriptor that is readable when a proxy waits for em_gate_admit, or -1. */
int em_gate_open(int listener, const em_tunnel_config *config, int proxies, em_error *error);

/* Gives the open gate a proxy's public key. Only the first for each proxy counts. */
void em_gate_expect(uint32_t proxy_id, const uint8_t public_key[EM_PUBLIC_KEY_BYTES]);

/* Call it about once a second while the launchers' output is being read. Returns false, with the
 * reason printed, once a proxy whose key is known has failed to connect in time. */
bool em_gate_poll(void);

/* Returns a local socket that leads to the next waiting proxy, or -1. */
int em_gate_admit(int gate);

#endif
