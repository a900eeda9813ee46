/* The benchmark, with its timed calls made by calls.f90. */
#include "bindings.h"

void em_run_in_fortran(const em_batch *batch);

int main(int argc, char **argv)
{
    return em_bench_through(argc, argv, em_run_in_fortran);
}
