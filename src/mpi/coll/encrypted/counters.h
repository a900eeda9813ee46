/* What the collectives have done: MPI_T performance variables, and the report's lines. */
#ifndef EM_COLL_COUNTERS_H
#define EM_COLL_COUNTERS_H

#include "mpi/coll/encrypted/tuning/algorithm.h"

typedef enum {
    EM_STEPS,
    EM_BYTES_SEALED,
    EM_BYTES_OPENED,
    EM_BYTES_FORWARDED,
    EM_DIVERTED_PARCELS,
    EM_COUNTER_COUNT
} em_counter;

void em_counters_init(void);

void em_count(em_counter counter, size_t amount);

/* Which algorithm serves a call. If that is not the one asked for, `reason` says why. */
typedef struct {
    const em_algorithm *asked, *used; /* NULL: auto, and MPICH's own */
    const char *reason;               /* a literal */
} em_choice;

/* One rank of the communicator calls this, as the report adds up all ranks. */
void em_count_call(const em_choice *choice);

void em_counters_report(void);

#endif
