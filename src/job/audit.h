/* The audit trail: the report as JSON, with who ran what, where, and how it ended.
 *
 * Rank 0 writes it as soon as MPI starts, with the outcome "unfinished", so that even a job that is
 * killed leaves it. Whoever learns more replaces it. A process keeps one report, however often it
 * starts MPI. */
#ifndef EM_JOB_AUDIT_H
#define EM_JOB_AUDIT_H

#include "base/error.h"

/* Collective, once PMI has started. Fails if rank 0 cannot write the file. */
EM_MUST_CHECK int em_audit_start(em_error *error);

/* Writes the facts that have been stated since. */
void em_audit_note_facts(void);

/* Rank 0 has the counts of all ranks. */
void em_audit_note_completion(void);

/* The job is about to end for this cause. Any thread of any rank may call it, at any time. */
void em_audit_note_failure(const char *cause);

#endif
