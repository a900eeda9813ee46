/* The report file and the outcome in it. Ranks and mpiexec's proxies both write it, so this sees
 * nothing of MPICH. docs/settings.md lists its fields. */
#ifndef EM_JOB_AUDIT_FILE_H
#define EM_JOB_AUDIT_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct json_object;

/* A job's id is this many random bytes, in hex. */
#define EM_AUDIT_ID_BYTES 16
#define EM_AUDIT_ID_DIGITS (2 * EM_AUDIT_ID_BYTES)

/* A rank tells its proxy of the file in one unanswered line on PMI's socket: this, the rank, the
 * id and the path in hex, with blanks between. */
#define EM_AUDIT_COMMAND "cmd=empich_audit "

typedef enum {
    EM_OUTCOME_UNFINISHED, /* running, or killed with nobody left to say so */
    EM_OUTCOME_COMPLETED,
    EM_OUTCOME_FAILED,
    EM_OUTCOME_AUTHENTICATION_FAILED
} em_outcome;

/* One of the last two, as the failure's message says. */
em_outcome em_outcome_of_failure(const char *cause);

/* Sets the outcome, its cause (NULL for none) and the time of the end. */
void em_audit_set_outcome(struct json_object *report, em_outcome outcome, const char *cause);

/* Writes valid JSON whatever bytes the report's texts hold, and closes `out`. Returns 0, or -1 with
 * errno set. */
int em_audit_write_and_close(FILE *out, struct json_object *report);

/* Replaces the file in one step, so that it is whole whenever the writer dies. A failure of the
 * same job that it already holds stays, unless this is the first failed authentication. Returns 0,
 * or -1 with errno set. */
int em_audit_file_replace(const char *path, struct json_object *report);

/* Notes a failure in the file under the same rule. Returns false if it holds no report of job `id`.
 */
bool em_audit_file_note_failure(const char *path, const char *id, const char *cause);

#endif
