/* Lets calls.f90 and calls.py make the timed MPI calls, on the C benchmark's data and clock. */
#ifndef EM_BENCHMARK_BINDINGS_H
#define EM_BENCHMARK_BINDINGS_H

#include <stddef.h>

/* Mirrored in both languages: a batch's `call` is an index into this list. The last stands for
 * every persistent collective. */
#define EM_BATCH_CALLS                                                                             \
    "pingpong", "allreduce", "iallreduce", "bcast", "ibcast", "alltoall", "ialltoall", "gather",   \
        "igather", "persistent"

/* Mirrored too. Handles are Fortran's. */
typedef struct {
    void *send, *receive;
    size_t send_bytes, receive_bytes;
    long iterations;
    int call;
    int count, type, op, request;
    int peer;        /* or the root */
    int sends_first; /* or is the root */
} em_batch;

/* `empich bench`, with `run` making each batch of calls. */
int em_bench_through(int argc, char **argv, void (*run)(const em_batch *batch));

#endif
