/* How many threads, the caller included, may seal or open a large message. */
#ifndef EM_JOB_CORES_H
#define EM_JOB_CORES_H

/* This rank's share of the cores that its binding, cpuset and CPU quota allow. The first call reads
 * the machine's topology, which takes milliseconds. */
int em_share_of_cores(void);

/* MPIR_CVAR_ENCRYPT_THREADS, or else that share, less the cores that are in use now. */
int em_threads_now(void);

#endif
