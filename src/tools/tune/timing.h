/* Times one algorithm of a collective, by forcing it through MPI_T. */
#ifndef EM_TOOLS_TUNE_TIMING_H
#define EM_TOOLS_TUNE_TIMING_H

#include "tools/bench/point.h"
#include "tools/tune/race.h"

typedef struct {
    em_family family;
    MPI_Comm comm;
    size_t bytes; /* of the largest buffer */
    em_element element;
    double seconds; /* for each timing */
} em_trial;

/* An em_timer whose context is an em_trial. It is collective, and gives all ranks the same timing,
 * so they take the same decisions. A wrong result ends the job. */
double em_tune_time(em_algorithm_id algorithm, void *trial);

/* Every rank calls this first, since each timing also leaves nothing forced on those in it. */
void em_tune_force_nothing(void);

#endif
