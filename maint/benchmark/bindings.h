/* Lets calls.f90 and calls.py make the timed MPI calls, on the C benchmark's data and clock. */
#ifndef EM_BENCHMARK_BINDINGS_H
#define EM_BENCHMARK_BINDINGS_H

#include <stddef.h>

enum { EM_CALL_PINGPONG, EM_CALL_ALLREDUCE, EM_CALL_IALLREDUCE, EM_CALL_PERSISTENT };

/* Mirrored in both languages. Handles are Fortran's. */
typedef struct {
    void *send, *receive;
    size_t bytes;
    long iterations;
    int call;
    int count, type, op, request;
    int peer, sends_first;
} em_batch;

/* `empich bench`, with `run` making each batch of calls. */
int em_bench_through(int argc, char **argv, void (*run)(const em_batch *batch));

#endif
