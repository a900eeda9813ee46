/* MPICH uses hundreds of allocations unchecked, and a rank that returns an error from the middle
 * of a collective leaves the others waiting. So a failed allocation ends the job, with the cause.
 */
#ifndef EM_FIXES_OUT_OF_MEMORY_H
#define EM_FIXES_OUT_OF_MEMORY_H

/* Returns only if it is ending the job that needs the memory. */
void em_allocation_failed(void);

#endif
