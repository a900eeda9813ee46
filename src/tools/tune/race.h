/* Decides from repeated timings whether any algorithm beats an incumbent. No MPI and no clock. */
#ifndef EM_TOOLS_TUNE_RACE_H
#define EM_TOOLS_TUNE_RACE_H

#include "mpi/coll/encrypted/tuning/algorithm.h"

enum { EM_RACE_MOST_ROUNDS = 12 };

/* The first is the incumbent. */
typedef struct {
    em_algorithm_id algorithms[EM_ALGORITHM_COUNT];
    int count;
} em_field;

typedef struct {
    em_algorithm_id winner;
    bool is_too_noisy; /* the incumbent stays, though another may be faster */
} em_verdict;

/* Gives one timing, above zero. */
typedef double em_timer(em_algorithm_id algorithm, void *context);

/* Times the field in rounds, so that a slow spell falls on all alike, until the race is decided. A
 * challenger wins if it gains 5% and is faster beyond doubt. Equal timings give equal calls. */
em_verdict em_race(const em_field *field, em_timer *timer, void *context);

#endif
