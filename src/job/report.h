/* How a job was protected: facts, which are rank 0's, and counts, which are summed over all ranks.
 * Both are forgotten when MPI ends. */
#ifndef EM_JOB_REPORT_H
#define EM_JOB_REPORT_H

#include <stdint.h>
#include <stdio.h>

struct json_object;

/* States a fact, also for MPIX_Get_encryption_info. A name that ends in "_why" gives the reason for
 * the fact of that name. */
void em_report_fact(const char *name, const char *text);

/* Adds to a count. Not for fast paths: call it at finalize, before the device stops. */
void em_report_count(const char *section, const char *name, uint64_t count);

/* Objects of texts by name, and of sections of numbers by name. The report keeps owning them. */
struct json_object *em_report_facts(void);
struct json_object *em_report_counts(void);

/* Adds `more` to `sums`. Both have the form of em_report_counts. */
void em_report_add_counts(struct json_object *sums, struct json_object *more);

void em_report_print(FILE *out);
void em_report_clear(void);

#endif
