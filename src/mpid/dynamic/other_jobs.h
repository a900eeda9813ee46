/* The other jobs that this process knows. Each has one number here, in the network and among
 * MPICH's tables of addresses, so a process is the same in every group that has it.
 *
 * A job is unused once no communicator has a rank of it. After MPI_Comm_disconnect, this process
 * then closes its connections to the job. Otherwise they stay until either side finalises. An
 * unused job with no connection is forgotten. */
#ifndef EM_DYNAMIC_OTHER_JOBS_H
#define EM_DYNAMIC_OTHER_JOBS_H

#include "crypto/secret.h"
#include "job/mpich.h"
#include "net/other_jobs.h"

/* A process, as one job describes it to another. Its entry for the network follows. */
typedef struct {
    uint8_t tag[EM_JOB_TAG_BYTES];
    uint8_t key[EM_KEY_BYTES]; /* its job's, under a mask: see cards.h */
    int32_t job_size, job_nodes, rank, node, entry_size;
} em_card;

void em_other_jobs_start(void);

/* Finishes the sends that wait for other jobs, and leaves them all. */
void em_other_jobs_stop(void);

/* The caller holds the transport's lock in these three. The first returns -1 for an unknown job. */
int em_job_number(const uint8_t tag[EM_JOB_TAG_BYTES]);
const uint8_t *em_job_key(int job);

/* Makes the process known, and keeps its job from being unused until em_release_job. `job_key`
 * counts only if the job is new. */
em_peer_id em_hold_process(const em_card *card, const uint8_t *job_key, const char *entry);
void em_release_job(int job);

/* Marks the communicator's other jobs, and returns false if it has none. */
bool em_note_disconnect(MPIR_Comm *comm);

bool em_knows_other_jobs(void);

/* True if an intracommunicator has a rank of another job. */
bool em_spans_jobs(MPIR_Comm *comm);

/* A secret that all ranks of such a communicator have, or NULL if they are of one job. */
const uint8_t *em_key_across_jobs(MPIR_Comm *comm);

/* Counts the clear-to-sends and acknowledgements that sends wait for, under the transport's lock.
 */
void em_count_awaited_replies(int job, int change);

#endif
