/* `empich bench`: times MPI calls and checks their results. */
#ifndef EM_TOOLS_BENCH_BENCH_H
#define EM_TOOLS_BENCH_BENCH_H

#include "tools/bench/point.h"

/* argv[0] is the subcommand's name. Initialises and finalises MPI, and returns the exit status. */
int em_bench_main(int argc, char **argv);

/* The same, with `run` in place of each case's own loop, so that the calls can be made from
 * another language while the data, the timing and the checks stay as they are. */
int em_bench_main_with(int argc, char **argv, void (*run)(em_point *point, long iterations));

#endif
