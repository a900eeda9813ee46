/* This rank's part in a job, from the start of MPI to its end. With sessions, a process may go
 * through that several times. Both calls are collective, and end the job on failure. */
#ifndef EM_JOB_JOB_H
#define EM_JOB_JOB_H

#include "net/net.h"
#include "net/other_jobs.h"

/* Gets the job secret, starts the network and checks that the ranks agree. `messages` has the
 * callbacks that concern messages. */
void em_job_start(const em_net_callbacks *messages);

/* Closes the network and gives the report. No message may be on its way anywhere in the job. */
void em_job_stop(void);

bool em_job_is_running(void);

/* What another job needs to reach this rank. */
typedef struct {
    em_job_identity identity;
    size_t entry_size;
    char entry[EM_ENTRY_MAX_BYTES];
} em_job_contact;

/* The first call lets ranks of other jobs dial this one, from any host, and starts the network of a
 * job that has none. The caller holds the transport's lock. */
const em_job_contact *em_job_open(void);

/* For sockets that any host may reach. */
em_wire_options em_job_wire_options(void);

/* Sockets should not use up the descriptors that the program expects to have. */
void em_job_make_room_for_sockets(int count);

#endif
