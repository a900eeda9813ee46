/* What passes, within one host, between our mpiexec's proxy and the ranks that it starts.
 *
 * A rank inherits two descriptors beside PMI's. One is a sealed memory file with the job secret,
 * which any number of programs can read, any number of times. The other, its lifeline, is a socket
 * of its own that closes when the proxy dies. The environment says where they are and holds nothing
 * secret:
 *
 *   EMPICH_HANDOVER=<key fd>:<lifeline fd>:<its inode>:<job id>
 *   EMPICH_PMI_SOCKET=<inode of PMI_FD>
 *
 * The last inode shows that these are meant for this process, and did not reach it through some
 * other launcher that our mpiexec had started. */
#ifndef EM_KEYS_HANDOVER_H
#define EM_KEYS_HANDOVER_H

#include "keys/job_secret.h"

#define EM_HANDOVER_VARIABLE "EMPICH_HANDOVER"
#define EM_HANDOVER_SOCKET_VARIABLE "EMPICH_PMI_SOCKET"
#define EM_PARENT_PORT_VARIABLE "EMPICH_PARENT_PORT"
#define EM_HANDOVER_VALUE_BYTES 160

/* The proxy answers PMI's init command only after this line, which no plaintext MPICH sends. */
#define EM_HANDOVER_GREETING "cmd=encrypted version=1\n"

/* In the proxy: returns the memory file, or -1. */
EM_MUST_CHECK int em_handover_store(const em_job_secret *secret, em_error *error);

/* In the proxy, just before it starts each rank: makes that rank's lifeline, and gives
 * EMPICH_HANDOVER's value. */
EM_MUST_CHECK int em_handover_offer(int key_fd, const char *job_id,
                                    char value[EM_HANDOVER_VALUE_BYTES], em_error *error);

/* In a rank, before PMI starts: greets the proxy, and arranges to be killed if the proxy dies. Does
 * nothing under other launchers. Fails if a wrapper has closed PMI's descriptor. */
EM_MUST_CHECK int em_handover_greet(em_error *error);

/* Returns true, and gives the job's id, if our mpiexec started this rank. */
bool em_handover_job_id(char *job_id, size_t size);

/* The port at which the job that spawned this one waits, or NULL. */
const char *em_handover_parent_port(void);

/* Fills `secret`'s source and its key, which must be allocated already. */
EM_MUST_CHECK int em_handover_receive(em_job_secret *secret, em_error *error);

#endif
