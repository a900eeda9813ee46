/* mpiexec's wait for the job, and the one way in which a job ends: pm/hydra/control.h has its
 * steps. A function that returns true has dealt with the event, and Hydra is to do no more. */
#ifndef EM_PM_HYDRA_JOB_END_H
#define EM_PM_HYDRA_JOB_END_H

#include <stdbool.h>

struct HYD_pmcd_hdr;
struct HYD_proxy;

/* Returns unless a rank has started this mpiexec only to spawn for it. */
void em_job_serve_if_asked(void);

/* mpiexec's main loop, which also waits for spawned jobs.
 * `time_limit` is in seconds, and counts only if it is positive. */
void em_job_wait(int time_limit);

/* The job's wait status. `of_ranks` is the one that Hydra has merged from all ranks'. */
int em_job_status(int of_ranks);

/* A proxy that connects from now on is to start no rank. */
bool em_job_has_failed(void);

/* `header` is NULL if the proxy's stream has ended. */
bool em_job_take_message(struct HYD_proxy *proxy, const struct HYD_pmcd_hdr *header);

#endif
