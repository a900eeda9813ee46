/* Address space that is held back while the program runs, so that a rank which has reached its
 * limit (ulimit -v) can still end in order and write its report. */
#ifndef EM_JOB_RESERVE_H
#define EM_JOB_RESERVE_H

#include <stdbool.h>

/* Returns false if there is no room for MPICH to read its settings, before it is held. */
bool em_reserve_would_fit(void);

/* Returns false if there is no room for it and for the start of MPI. */
bool em_reserve_hold(void);

/* Any thread may call it, any number of times. */
void em_reserve_release(void);

#endif
