/* How mpiexec ends a job that has failed. */
#ifndef EM_PM_ENDING_H
#define EM_PM_ENDING_H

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
