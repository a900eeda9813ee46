/* A federation for a bench case, in which each host of the job is a party. On fewer than three
 * hosts, the job's ranks are dealt to three parties in blocks. The identities are thrown away. */
#ifndef EM_TOOLS_BENCH_PRIVATE_PARTIES_H
#define EM_TOOLS_BENCH_PRIVATE_PARTIES_H

#include <empich.h>

#include "tools/bench/point.h"

/* Known data stays below this, which is the federation's bound. */
#define EM_BENCH_BOUND 128

/* Collective over point->comm. The first call joins, and MPI_Finalize leaves. A job of fewer than
 * three ranks ends with the reason. */
EMPICH_Federation em_bench_federation(const em_point *point);

#endif
