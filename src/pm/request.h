/* What ranks ask of the first mpiexec of their family: the jobs that have been spawned from one.
 *
 * A request and its answer are JSON objects. docs/protocol-launcher.md lists them. On a local
 * socket each is a frame: its size as a C `uint32_t`, and its text. */
#ifndef EM_PM_REQUEST_H
#define EM_PM_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define EM_FRAME_MAX_BYTES ((uint32_t)64 << 20)

/* All three wait, and fail once the socket has closed. The caller frees a text. */
bool em_frame_send(int socket, const char *text);
char *em_frame_receive(int socket);
char *em_frame_swap(int socket, const char *text);

/* The only argument of an mpiexec that runs a spawned job, and of one that spawns for a rank that
 * our mpiexec did not start. Both find a socket at EM_FAMILY_SOCKET, with the family's key on it.
 */
#define EM_SPAWNED_OPTION "--spawned"
#define EM_SERVING_OPTION "--serve-spawns"
#define EM_FAMILY_SOCKET 3

/* Starts such an mpiexec with no input. Returns the socket to it, or em_fail(). */
EM_MUST_CHECK int em_start_mpiexec(const char *path, const char *name, const char *option,
                                   char *const *environment, pid_t *pid, em_error *error);

#endif
