/* When MPICH's progress looks at the network. */
#ifndef EM_SEALED_PROGRESS_H
#define EM_SEALED_PROGRESS_H

#include <stdbool.h>

/* A job on one host seldom looks, unless it knows other jobs. The caller holds the transport's
 * lock.
 */
void em_progress_set_pace(bool knows_other_jobs);

#endif
