#include "bindings.h"

#include "tools/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*run_batch)(const em_batch *batch);

static int call_of(const em_case *kind)
{
    const char *const names[] = {"pingpong", "allreduce", "iallreduce", "allreduce-persistent"};
    for (int call = EM_CALL_PINGPONG; call <= EM_CALL_PERSISTENT; call++)
        if (strcmp(kind->name, names[call]) == 0)
            return call;
    fprintf(stderr, "'%s' is timed from C only; choose pingpong or an allreduce\n", kind->name);
    return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void run_point(em_point *point, long iterations)
{
    run_batch(&(em_batch){.send = point->send,
                          .receive = point->receive,
                          .bytes = (size_t)point->count * point->element_size,
                          .iterations = iterations,
                          .call = call_of(point->kind),
                          .count = point->count,
                          .type = MPI_Type_c2f(point->type),
                          .op = MPI_Op_c2f(point->op),
                          .request = MPI_Request_c2f(point->request),
                          .peer = point->peer,
                          .sends_first = point->sends_first});
}

int em_bench_through(int argc, char **argv, void (*run)(const em_batch *batch))
{
    run_batch = run;
    return em_bench_main_with(argc, argv, run_point);
}
