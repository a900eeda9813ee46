/* The hooks that Hydra's proxy calls. Where one fails, it prints why and exits. */
#ifndef EM_PM_PROXY_H
#define EM_PM_PROXY_H

#include <stdbool.h>

#include "keys/handover.h"

/* Reads the ticket (pm/ticket.h). It comes before the hooks below. */
void em_proxy_prepare(const char *ticket);

/* One of these two gets the job secret. The first is for a proxy that mpiexec has forked. The
 * second seals the connected socket `wire`, and returns the socket that Hydra is to use in its
 * place. */
void em_proxy_receive_secret(int local_socket);
int em_proxy_seal(int wire, int proxy_id);

/* The values of the next rank's EM_HANDOVER_VARIABLE and EM_HANDOVER_SOCKET_VARIABLE. Call the
 * first once for each rank, just before starting it. */
const char *em_proxy_handover(void);
const char *em_proxy_socket_name(int pmi_fd);

/* MPIR_CVAR_ENCRYPT_TIMEOUT, in seconds. */
int em_proxy_timeout(void);

#endif
