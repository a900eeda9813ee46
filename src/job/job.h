/* This rank's part in a job, from the start of MPI to its end. With sessions, a process may go
 * through that several times. Both calls are collective, and end the job on failure. */
#ifndef EM_JOB_JOB_H
#define EM_JOB_JOB_H

#include "net/net.h"

/* Gets the job secret, starts the network and checks that the ranks agree. `messages` has the
 * callbacks that concern messages. */
void em_job_start(const em_net_callbacks *messages);

/* Closes the network and gives the report. No message may be on its way anywhere in the job. */
void em_job_stop(void);

bool em_job_is_running(void);

#endif
