/* The job's record: the report as JSON, in MPIR_CVAR_ENCRYPT_REPORT_FILE. */
#ifndef EM_JOB_AUDIT_H
#define EM_JOB_AUDIT_H

#include "base/error.h"

EM_MUST_CHECK int em_audit_start(em_error *error);
void em_audit_complete(void);

#endif
