/* Changes to the process's environment that last only while UCX reads it. */
#ifndef EM_NET_UCX_ENVIRONMENT_H
#define EM_NET_UCX_ENVIRONMENT_H

#include <stdbool.h>

#include "base/error.h"

/* What the changed variables were. NULL is no change. */
typedef struct em_ucx_changes em_ucx_changes;

/* Returns false if memory runs out. */
EM_MUST_CHECK bool em_ucx_change_variable(em_ucx_changes **changes, const char *name,
                                          const char *value);
void em_ucx_undo_changes(em_ucx_changes **changes);

#endif
