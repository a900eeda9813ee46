/* What the threads that serve tunnels have in common, in mpiexec and in a proxy. A thread of their
 * own keeps handshakes and timeouts going while Hydra blocks. */
#ifndef EM_PM_RELAY_H
#define EM_PM_RELAY_H

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "base/error.h"

/* Starts a thread that leaves every signal to Hydra's. */
EM_MUST_CHECK int em_relay_start(pthread_t *thread, void *(*run)(void *), void *argument,
                                 em_error *error);

/* Polls for up to a second. Returns true once a second, and only once after a suspension, so that a
 * resumed job does not time out. `last_tick` starts as 0. */
bool em_relay_wait(struct pollfd *fds, size_t count, time_t *last_tick);

#endif
