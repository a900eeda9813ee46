/* Every collective routine, in its three forms. */
#include "collective.h"

#define IN_PLACE_OR(buffer) (c->in_place ? MPI_IN_PLACE : c->buffer.base)
#define ONE(buffer) c->buffer.count, c->buffer.type
#define ALL_V(buffer) c->buffer.counts, c->buffer.displacements, c->buffer.type
#define ALL_W(buffer, places) c->buffer.counts, c->buffer.places, c->buffer.types
#define IN IN_PLACE_OR(send)
#define OUT c->receive.base
#define OPERATE(count) IN, OUT, count, c->layout->type, c->op
#define COMM c->comm->handle
#define BCAST_BUFFER (c->comm->id == c->root_id ? c->send : c->receive)

// clang-format off
#define ROUTINES(X)                                                                                \
    X(Barrier, Ibarrier, BARRIER, REGULAR, COMM)                                                   \
    X(Bcast, Ibcast, BCAST, REGULAR, BCAST_BUFFER.base, BCAST_BUFFER.count, BCAST_BUFFER.type,     \
      c->root, COMM)                                                                               \
    X(Gather, Igather, GATHER, REGULAR, IN, ONE(send), OUT, ONE(receive), c->root, COMM)           \
    X(Gatherv, Igatherv, GATHER, V, IN, ONE(send), OUT, ALL_V(receive), c->root, COMM)             \
    X(Scatter, Iscatter, SCATTER, REGULAR,                                                         \
      c->send.base, ONE(send), IN_PLACE_OR(receive), ONE(receive), c->root, COMM)                  \
    X(Scatterv, Iscatterv, SCATTER, V,                                                             \
      c->send.base, ALL_V(send), IN_PLACE_OR(receive), ONE(receive), c->root, COMM)                \
    X(Allgather, Iallgather, ALLGATHER, REGULAR, IN, ONE(send), OUT, ONE(receive), COMM)           \
    X(Allgatherv, Iallgatherv, ALLGATHER, V, IN, ONE(send), OUT, ALL_V(receive), COMM)             \
    X(Alltoall, Ialltoall, ALLTOALL, REGULAR, IN, ONE(send), OUT, ONE(receive), COMM)              \
    X(Alltoallv, Ialltoallv, ALLTOALL, V, IN, ALL_V(send), OUT, ALL_V(receive), COMM)              \
    X(Alltoallw, Ialltoallw, ALLTOALL, W,                                                          \
      IN, ALL_W(send, displacements), OUT, ALL_W(receive, displacements), COMM)                    \
    X(Neighbor_allgather, Ineighbor_allgather, NEIGHBOR_ALLGATHER, REGULAR,                        \
      IN, ONE(send), OUT, ONE(receive), COMM)                                                      \
    X(Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOR_ALLGATHER, V,                            \
      IN, ONE(send), OUT, ALL_V(receive), COMM)                                                    \
    X(Neighbor_alltoall, Ineighbor_alltoall, NEIGHBOR_ALLTOALL, REGULAR,                           \
      IN, ONE(send), OUT, ONE(receive), COMM)                                                      \
    X(Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBOR_ALLTOALL, V,                               \
      IN, ALL_V(send), OUT, ALL_V(receive), COMM)                                                  \
    X(Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOR_ALLTOALL, W,                               \
      IN, ALL_W(send, offsets), OUT, ALL_W(receive, offsets), COMM)                                \
    X(Reduce, Ireduce, REDUCE, REGULAR, OPERATE(c->count), c->root, COMM)                          \
    X(Allreduce, Iallreduce, ALLREDUCE, REGULAR, OPERATE(c->count), COMM)                          \
    X(Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, V, OPERATE(c->counts), COMM)                \
    X(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER, REGULAR,                        \
      OPERATE(c->counts[0]), COMM)                                                                 \
    X(Scan, Iscan, SCAN, REGULAR, OPERATE(c->count), COMM)                                         \
    X(Exscan, Iexscan, EXSCAN, REGULAR, OPERATE(c->count), COMM)
// clang-format on

#define DEFINE(name, nonblocking_name, pattern, shape, ...)                                        \
    static void call_##name(struct collective *c)                                                  \
    {                                                                                              \
        if (c->form == BLOCKING)                                                                   \
            MPI_##name(__VA_ARGS__);                                                               \
        else if (c->form == NONBLOCKING)                                                           \
            MPI_##nonblocking_name(__VA_ARGS__, &c->request);                                      \
        else                                                                                       \
            MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &c->request);                            \
    }
ROUTINES(DEFINE)

#define ROW(name, nonblocking_name, pattern, shape, ...) {#name, pattern, shape, call_##name},
const struct routine routines[] = {ROUTINES(ROW)};
const int routine_count = COUNT(routines);
