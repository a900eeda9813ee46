/* `empich info PROGRAM`. */
#ifndef EM_TOOLS_INFO_PROGRAM_H
#define EM_TOOLS_INFO_PROGRAM_H

#include "tools/info/result.h"

/* Says whether `program` would run encrypted in this environment, without running it. Returns the
 * exit status. */
int em_info_describe_program(const char *program, em_info_format format);

#endif
