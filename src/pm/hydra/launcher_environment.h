/* Schedulers' launchers send their whole environment to other hosts, in the clear. */
#ifndef EM_PM_HYDRA_LAUNCHER_ENVIRONMENT_H
#define EM_PM_HYDRA_LAUNCHER_ENVIRONMENT_H

/* If the launcher is a scheduler's, removes from mpiexec's own environment what it must not send.
 * Hydra must have taken its copy for the ranks, which travels sealed. */
void em_reduce_launcher_environment(void);

/* srun and qrsh keep their environment, and are told which variables to send: this gives `prefix`
 * and those names, joined by commas. The caller frees it. */
char *em_list_needed_variables(const char *prefix);

#endif
