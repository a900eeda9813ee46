/* The hooks that Hydra's mpiexec calls. Where one fails, it prints why and exits. */
#ifndef EM_PM_MPIEXEC_H
#define EM_PM_MPIEXEC_H

#include <stdbool.h>

typedef struct {
    const char *launcher; /* Hydra's name for it: "ssh", "slurm" and so on */
    const char *key_file; /* MPIR_CVAR_ENCRYPT_KEY_FILE, or NULL */
    const char *timeout;  /* MPIR_CVAR_ENCRYPT_TIMEOUT, or NULL */
    int ranks, proxies;
} em_launch;

/* An mpiexec that has been started for a spawn uses the secret of its family. This comes first. */
void em_mpiexec_receive_secret(int local_socket);

/* Draws the job secret if there is none yet, and the keys that guard its way to the proxies.
 * It comes before the hooks below. */
void em_mpiexec_prepare(const em_launch *launch);

/* The value of the proxies' --encryption option. */
const char *em_mpiexec_ticket(void);

/* Puts the gate of pm/gate.h in front of `listener`, and returns the gate's descriptor. */
int em_mpiexec_guard(int listener);

/* Gives the job secret to a proxy or an mpiexec that this one has forked, on the socket pair that
 * joins them. */
void em_mpiexec_send_secret(int local_socket);

/* Copies a launcher's waiting output from `fd` to standard output, but for the proxies' public
 * keys. Returns false once it has ended. */
bool em_mpiexec_read_launcher(int fd);

/* Call it from the main loop, about once a second. Returns false, with the reason printed, once a
 * proxy is sure not to connect. */
bool em_mpiexec_can_start(void);

/* MPIR_CVAR_ENCRYPT_TIMEOUT, in seconds. */
int em_mpiexec_timeout(void);

#endif
