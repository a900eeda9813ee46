/* `empich info` with no program: starts MPI, and describes the job. */
#ifndef EM_TOOLS_INFO_JOB_H
#define EM_TOOLS_INFO_JOB_H

#include "tools/info/result.h"

/* Returns the exit status. */
int em_info_describe_job(em_info_format format);

#endif
