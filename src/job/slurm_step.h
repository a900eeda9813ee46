/* The job secret under srun, with no key file. PMI carries all of this, and may read or alter it.
 *
 * Each rank draws a key pair, and publishes MUNGE's credential for the public half. Rank 0 draws
 * the secret. Level by level of the job's tree, a parent checks each child's credential and wraps
 * the secret for that child's key; the child checks its parent's credential and unwraps it. */
#ifndef EM_JOB_SLURM_STEP_H
#define EM_JOB_SLURM_STEP_H

#include "keys/job_secret.h"

/* True for the names that Slurm's PMI servers give a step: "JOB.STEP" and "slurm.pmix.JOB.STEP". */
bool em_slurm_step_is_named(const char *pmi_name);

/* Collective. Fills `secret`, whose job id must be set. If rank 0 does not want MUNGE or has none,
 * it succeeds on all ranks with no key, and says why. */
EM_MUST_CHECK int em_slurm_step_share(em_job_secret *secret, bool wants_munge, em_error *why_none,
                                      em_error *error);

#endif
