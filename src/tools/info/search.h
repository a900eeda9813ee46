/* Finding programs in PATH. */
#ifndef EM_TOOLS_INFO_SEARCH_H
#define EM_TOOLS_INFO_SEARCH_H

#include <json.h>
#include <limits.h>
#include <stdbool.h>

/* As mpiexec does: a name with no slash is looked for in PATH, and then here. */
bool em_info_find_program(const char *name, char path[PATH_MAX]);

/* An array with a warning for each of mpiexec, mpirun and mpicc that PATH takes from another MPI.
 */
json_object *em_info_path_warnings(void);

#endif
