#include "bindings.h"

#include "tools/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*run_batch)(const em_batch *batch);

static int call_of(const em_point *point)
{
    const char *const calls[] = {EM_BATCH_CALLS, NULL};
    const char *name = point->request == MPI_REQUEST_NULL ? point->kind->name : "persistent";
    for (int call = 0; calls[call]; call++)
        if (strcmp(name, calls[call]) == 0)
            return call;
    fprintf(stderr,
            "'%s' is timed from C only; choose pingpong, or a form of allreduce, bcast, alltoall "
            "or gather\n",
            name);
    return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void run_point(em_point *point, long iterations)
{
    bool collective = point->kind->partners == EM_PARTNERS_ALL;
    run_batch(&(em_batch){.send = point->send,
                          .receive = point->receive,
                          .send_bytes = point->send_bytes,
                          .receive_bytes = point->receive_bytes,
                          .iterations = iterations,
                          .call = call_of(point),
                          .count = point->count,
                          .type = MPI_Type_c2f(point->type),
                          .op = MPI_Op_c2f(point->op),
                          .request = MPI_Request_c2f(point->request),
                          .peer = collective ? EM_ROOT : point->peer,
                          .sends_first = collective ? point->rank == EM_ROOT : point->sends_first});
}

int em_bench_through(int argc, char **argv, void (*run)(const em_batch *batch))
{
    run_batch = run;
    return em_bench_main_with(argc, argv, run_point);
}
