/* The order in which a target applies atomic one-sided calls. MPICH numbers each when its header
 * arrives, so one whose data is still on its way holds up every other origin's. Each origin's data
 * arrives in order anyway, so an accumulate can take its number when its data is here. Calls hold
 * the transport's lock. */
#ifndef EM_FIXES_ONE_SIDED_ORDER_H
#define EM_FIXES_ONE_SIDED_ORDER_H

#include <stdint.h>

#define EM_NOT_YET_NUMBERED UINT64_MAX

struct MPIR_Request;

/* The data of an accumulate is here. */
void em_number_accumulate(struct MPIR_Request *request);

/* Applies the waiting calls whose turn has come. */
void em_apply_waiting_one_sided(void);

#endif
