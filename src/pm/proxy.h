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

/* What the proxy knows of the program behind one PMI socket. It starts zeroed. */
typedef struct {
    bool greeted, admitted;
    int starts; /* how many MPI programs this rank has run */
} em_screening;

typedef enum { EM_PMI_SERVE, EM_PMI_SKIP, EM_PMI_REFUSE } em_pmi_verdict;

/* Judges a PMI command, given without its newline. A rank learns no peer's address until PMI has
 * served it, so a plaintext library that is refused here has had nowhere to send. */
em_pmi_verdict em_proxy_screen(em_screening *screening, const char *command, bool is_init);

/* Lines for the user: that `rank` was refused, and that it failed without finalising MPI. */
char *em_proxy_refusal(int rank);
char *em_proxy_failure(int rank, int exit_code);

#endif
