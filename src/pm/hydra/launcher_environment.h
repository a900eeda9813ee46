/* Schedulers' launchers send their whole environment to other hosts, in the clear. */
#ifndef EM_PM_HYDRA_LAUNCHER_ENVIRONMENT_H
#define EM_PM_HYDRA_LAUNCHER_ENVIRONMENT_H

/* If the launcher is a scheduler's, removes from mpiexec's own environment all that the launcher
 * and the proxy can do without. Hydra must have taken its copy for the ranks, which travels sealed.
 */
void em_reduce_launcher_environment(void);

#endif
