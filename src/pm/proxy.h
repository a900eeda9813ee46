/* The hooks that Hydra's proxy calls. Where one fails, it prints why and exits. */
#ifndef EM_PM_PROXY_H
#define EM_PM_PROXY_H

#include <stdbool.h>

#include "keys/handover.h"

/* Gets the job's key as `ticket` (pm/ticket.h) says. It comes before the hooks below. */
void em_proxy_prepare(const char *ticket);

/* Seals the connected socket `wire`, and returns the socket that Hydra is to use in its place. */
int em_proxy_seal(int wire, int proxy_id);

/* The values of a rank's EM_HANDOVER_VARIABLE and EM_HANDOVER_SOCKET_VARIABLE. */
const char *em_proxy_handover(void);
const char *em_proxy_socket_name(int pmi_fd);

/* MPIR_CVAR_ENCRYPT_TIMEOUT, in seconds. */
int em_proxy_timeout(void);

#endif
