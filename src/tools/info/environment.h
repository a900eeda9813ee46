/* `empich info ENV`. */
#ifndef EM_TOOLS_INFO_ENVIRONMENT_H
#define EM_TOOLS_INFO_ENVIRONMENT_H

#include "tools/info/result.h"

/* Says whether a conda environment or a venv is adopted. Returns the exit status. */
int em_info_describe_environment(const char *folder, em_info_format format);

#endif
