/* mpiexec's control port. A thread answers whoever connects, and Hydra hears of a connection only
 * once it has proved that it holds the key. Strangers are dropped without a word. */
#ifndef EM_PM_GATE_H
#define EM_PM_GATE_H

#include "protocol/handshake.h"

/* Serves a copy of `listener` for the rest of the process, which `terms` must outlive. Returns a
 * descriptor that is readable when a proxy waits for em_gate_admit, or -1. */
int em_gate_open(int listener, const em_handshake_terms *terms, int timeout, int proxies,
                 em_error *error);

/* Returns a local socket that leads to the next waiting proxy, or -1. */
int em_gate_admit(int gate);

#endif
