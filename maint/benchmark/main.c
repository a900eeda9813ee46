/* `empich bench` on its own, for building with any MPI library's mpicc. */
#include "tools/bench/bench.h"

int main(int argc, char **argv)
{
    return em_bench_main(argc, argv);
}
