/* Bounds the memory of a one-sided epoch, which may hold any number of calls. Include it after
 * MPICH's headers. */
#ifndef EM_FIXES_ONE_SIDED_PACE_H
#define EM_FIXES_ONE_SIDED_PACE_H

/* A one-sided call is about to be sent. Waits if too many before it are `unacknowledged`. The
 * caller holds the transport's lock, which the wait releases. */
void em_pace_one_sided(MPIR_cc_t *unacknowledged);

#endif
