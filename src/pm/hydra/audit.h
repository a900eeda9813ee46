/* The proxy's part in the audit trail (job/audit.h). It outlives its ranks, and hears from mpiexec
 * why the job has ended, so it can complete the report file when they cannot. */
#ifndef EM_PM_HYDRA_AUDIT_H
#define EM_PM_HYDRA_AUDIT_H

#include <stdbool.h>

/* Returns true if a rank's PMI line was the one that names the file. It gets no answer. */
bool em_proxy_takes_audit_line(const char *line);

/* Notes why the job ends, if a rank has named a file. Any thread may call it, any number of times.
 */
void em_proxy_audit_failure(const char *cause);

#endif
