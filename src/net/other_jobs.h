/* A network's peers in other jobs.
 *
 * A rank may dial any rank to which it has been introduced, and answers only those. Unlike a job's
 * own connections, these close while the jobs go on: either end may ask for that, and the other
 * answers at its next poll. A later message opens a new one. */
#ifndef EM_NET_OTHER_JOBS_H
#define EM_NET_OTHER_JOBS_H

#include "net/config.h"

/* This process's own included. */
#define EM_JOBS_MAX 4096

/* Call it once, before the functions below. Gives the address at which other jobs reach this rank.
 */
EM_MUST_CHECK int em_net_open_to_other_jobs(em_net *net, const em_job_identity *own,
                                            em_address *address, em_error *error);

/* `job` is any number above 0 and below EM_JOBS_MAX that no other has now. */
void em_net_add_job(em_net *net, int job, const em_job_identity *identity);

/* `entry` is as location.h writes it. A peer may be introduced again. */
void em_net_introduce(em_net *net, em_peer_id id, const char *entry, size_t entry_size);

/* True while a connection to that job is open, or a message waits for one. */
bool em_net_is_in_touch(em_net *net, int job);

/* Closes the connections to that job once their messages have left. From now until the next
 * introduction, the job's failure ends nothing here. Repeat it, with polls between, while the two
 * are in touch. `is_ending` tells the job that this rank will receive nothing ever again. */
void em_net_leave_job(em_net *net, int job, bool is_ending);

/* For a job that this rank is not in touch with. */
void em_net_forget_job(em_net *net, int job);

#endif
