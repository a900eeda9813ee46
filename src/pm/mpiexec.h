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

/* Ends the job because a proxy's connection closed before its ranks had finished. */
_Noreturn void em_mpiexec_lose_proxy(const char *host);

/* The job is ending with this status, so a proxy that leaves from now on is no news. */
void em_mpiexec_note_abort(int exit_code);

/* Notes that a rank has started MPI `starts` times, and, unless `ended_rank` is -1, that it is that
 * rank and has ended. Each start needs every rank, so the job ends once one is sure to be missing.
 */
void em_mpiexec_take_attendance(int starts, int ended_rank, const char *host);

/* Before mpiexec gives up, copies out what the launchers still have to say, which is usually the
 * reason. `fds` alternates their standard output and error; negative ones are skipped. */
void em_mpiexec_drain(const int *fds, int count);

#endif
