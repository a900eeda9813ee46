/* The hooks that Hydra's mpiexec calls. Where one fails, it prints why and exits. */
#ifndef EM_PM_MPIEXEC_H
#define EM_PM_MPIEXEC_H

typedef struct {
    const char *launcher;         /* Hydra's name for it: "ssh", "slurm" and so on */
    const char *launcher_program; /* from -launcher-exec, or NULL */
    const char *key_file;         /* MPIR_CVAR_ENCRYPT_KEY_FILE, or NULL */
    const char *timeout;          /* MPIR_CVAR_ENCRYPT_TIMEOUT, or NULL */
    int ranks, proxies;
} em_launch;

/* Draws the job's key, or reads the key file. It comes before the hooks below. */
void em_mpiexec_prepare(const em_launch *launch);

/* The value of the proxies' --encryption option. */
const char *em_mpiexec_ticket(void);

/* Puts the gate of pm/gate.h in front of `listener`, and returns the gate's descriptor. */
int em_mpiexec_guard(int listener);

/* Writes the key to a launcher's standard input if that path is private, and closes `fd`. */
void em_mpiexec_send_key(int fd);

/* MPIR_CVAR_ENCRYPT_TIMEOUT, in seconds. */
int em_mpiexec_timeout(void);

#endif
