/* The environment that a proxy gives its ranks. */
#ifndef EM_PM_HYDRA_ENVIRONMENT_H
#define EM_PM_HYDRA_ENVIRONMENT_H

#include <stdbool.h>

/* Whether srun has given this node its own value for `assignment`, a NAME=VALUE from mpiexec's
 * environment. The value from mpiexec's node must then not replace it. */
bool em_node_has_own_value(const char *assignment);

#endif
