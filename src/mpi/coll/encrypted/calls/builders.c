#include "mpi/coll/encrypted/calls/builders.h"

#define BUILDERS(ROW)                                                                              \
    ROW(EM_ALLGATHER, em_build_allgather)                                                          \
    ROW(EM_ALLREDUCE, em_build_allreduce)                                                          \
    ROW(EM_BARRIER, em_build_barrier)                                                              \
    ROW(EM_BCAST, em_build_bcast)                                                                  \
    ROW(EM_REDUCE, em_build_reduce)                                                                \
    ROW(EM_REDUCE_SCATTER, em_build_reduce_scatter)                                                \
    ROW(EM_REDUCE_SCATTER_BLOCK, em_build_reduce_scatter_block)

#define DECLARATION(collective, builder) em_builder builder;
BUILDERS(DECLARATION)

#define ENTRY(collective, builder) [collective] = (builder),
em_builder *const em_builders[EM_COLLECTIVE_COUNT] = {BUILDERS(ENTRY)};
