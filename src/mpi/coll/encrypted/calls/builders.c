#include "mpi/coll/encrypted/calls/builders.h"

#define BUILDERS(ROW)                                                                              \
    ROW(EM_ALLGATHER, em_build_allgather)                                                          \
    ROW(EM_ALLGATHERV, em_build_allgatherv)                                                        \
    ROW(EM_ALLREDUCE, em_build_allreduce)                                                          \
    ROW(EM_ALLTOALL, em_build_alltoall)                                                            \
    ROW(EM_ALLTOALLV, em_build_alltoallv)                                                          \
    ROW(EM_ALLTOALLW, em_build_alltoallw)                                                          \
    ROW(EM_BARRIER, em_build_barrier)                                                              \
    ROW(EM_BCAST, em_build_bcast)                                                                  \
    ROW(EM_EXSCAN, em_build_exscan)                                                                \
    ROW(EM_GATHER, em_build_gather)                                                                \
    ROW(EM_GATHERV, em_build_gatherv)                                                              \
    ROW(EM_REDUCE, em_build_reduce)                                                                \
    ROW(EM_REDUCE_SCATTER, em_build_reduce_scatter)                                                \
    ROW(EM_REDUCE_SCATTER_BLOCK, em_build_reduce_scatter_block)                                    \
    ROW(EM_SCAN, em_build_scan)                                                                    \
    ROW(EM_SCATTER, em_build_scatter)                                                              \
    ROW(EM_SCATTERV, em_build_scatterv)

#define DECLARATION(collective, builder) em_builder builder;
BUILDERS(DECLARATION)

#define ENTRY(collective, builder) [collective] = (builder),
em_builder *const em_builders[EM_COLLECTIVE_COUNT] = {BUILDERS(ENTRY)};
