/* The host-to-host check of `empich info`. */
#ifndef EM_TOOLS_INFO_PATHS_H
#define EM_TOOLS_INFO_PATHS_H

#include <json.h>

/* Checks that every host reaches and authenticates every other. Collective over MPI_COMM_WORLD.
 * Returns the number of hosts. Rank 0's array `failures` gains {from, to, cause} for each path that
 * fails; what other ranks' arrays gain is part of that. */
int em_info_check_paths(json_object *failures);

#endif
