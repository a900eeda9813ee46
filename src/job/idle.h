/* The part of job/wait.h that MPICH's own waits call. All of MPICH includes it. */
#ifndef EM_JOB_IDLE_H
#define EM_JOB_IDLE_H

/* A poll has found nothing to do. Gives the core away if another process is waiting for it. */
void em_idle(void);

#endif
