/* Any of the 17 collectives with equal blocks, called by name, and what it should leave. */
#ifndef EM_TEST_EACH_COLLECTIVE_H
#define EM_TEST_EACH_COLLECTIVE_H

#include "algorithms.h"

enum { MOST_RANKS = 64, UNDEFINED = -1 };

/* clang-format off */
typedef enum {
    BARRIER, BCAST, GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV,
    ALLTOALL, ALLTOALLV, ALLTOALLW,
    REDUCE, ALLREDUCE, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER, SCAN, EXSCAN, COLLECTIVE_COUNT
} collective;

/* As empich bench names them. */
static const char *const collective_names[] = {
    "barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
    "alltoall", "alltoallv", "alltoallw",
    "reduce", "allreduce", "reduce-scatter", "reduce-scatterv", "scan", "exscan"};
/* clang-format on */

static inline collective collective_named(const char *name)
{
    collective kind = 0;
    while (strcmp(collective_names[kind], name) != 0)
        EXPECT(++kind < COLLECTIVE_COUNT);
    return kind;
}

/* One block is `count` of `type`. */
typedef struct {
    void *address;
    int count;
    MPI_Datatype type;
    int counts[MOST_RANKS], offsets[MOST_RANKS], byte_offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
} buffer;

/* A bcast uses `received` on every rank, and a reduction takes its count and type from there. */
typedef struct {
    collective kind;
    form how;
    MPI_Comm comm;
    int root;
    MPI_Op op;
    buffer sent, received;
    MPI_Request request;
} call;

static inline bool is_scatter(collective kind)
{
    return kind == SCATTER || kind == SCATTERV;
}

static inline bool is_alltoall(collective kind)
{
    return kind >= ALLTOALL && kind <= ALLTOALLW;
}

static inline bool is_reduce_scatter(collective kind)
{
    return kind == REDUCE_SCATTER_BLOCK || kind == REDUCE_SCATTER;
}

static inline int blocks_sent(const call *it)
{
    bool is_each = is_scatter(it->kind) || is_alltoall(it->kind) || is_reduce_scatter(it->kind);
    return is_each ? size_of(it->comm) : 1;
}

static inline int blocks_received(const call *it)
{
    bool is_each = it->kind >= GATHER && it->kind <= ALLTOALLW && !is_scatter(it->kind);
    return is_each ? size_of(it->comm) : 1;
}

static inline buffer buffer_of(void *address, int count, MPI_Datatype type)
{
    buffer it = {.address = address, .count = count, .type = type};
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    for (int i = 0; i < size_of(MPI_COMM_WORLD); i++) {
        it.counts[i] = count;
        it.offsets[i] = i * count;
        it.byte_offsets[i] = (int)(i * extent * count);
        it.types[i] = type;
    }
    return it;
}

#define START(name, nonblocking_name, ...)                                                         \
    (it->how == NONBLOCKING ? MPI_##nonblocking_name(__VA_ARGS__, it->comm, &it->request)          \
     : it->how == PERSISTENT                                                                       \
         ? MPI_##name##_init(__VA_ARGS__, it->comm, MPI_INFO_NULL, &it->request)                   \
         : MPI_##name(__VA_ARGS__, it->comm))
#define EQUAL(side) it->side.address, it->side.count, it->side.type
#define PLACED(side) it->side.address, it->side.counts, it->side.offsets, it->side.type
#define TYPED(side) it->side.address, it->side.counts, it->side.byte_offsets, it->side.types
#define REDUCING(count)                                                                            \
    it->sent.address, it->received.address, it->received.count, it->received.type, it->op

/* Makes the call, and leaves any request to end_call. Both return MPI's error code. */
static inline int begin_call(call *it)
{
    it->request = MPI_REQUEST_NULL;
    switch (it->kind) {
    case BCAST:
        return START(Bcast, Ibcast, EQUAL(received), it->root);
    case GATHER:
        return START(Gather, Igather, EQUAL(sent), EQUAL(received), it->root);
    case GATHERV:
        return START(Gatherv, Igatherv, EQUAL(sent), PLACED(received), it->root);
    case SCATTER:
        return START(Scatter, Iscatter, EQUAL(sent), EQUAL(received), it->root);
    case SCATTERV:
        return START(Scatterv, Iscatterv, PLACED(sent), EQUAL(received), it->root);
    case ALLGATHER:
        return START(Allgather, Iallgather, EQUAL(sent), EQUAL(received));
    case ALLGATHERV:
        return START(Allgatherv, Iallgatherv, EQUAL(sent), PLACED(received));
    case ALLTOALL:
        return START(Alltoall, Ialltoall, EQUAL(sent), EQUAL(received));
    case ALLTOALLV:
        return START(Alltoallv, Ialltoallv, PLACED(sent), PLACED(received));
    case ALLTOALLW:
        return START(Alltoallw, Ialltoallw, TYPED(sent), TYPED(received));
    case REDUCE:
        return START(Reduce, Ireduce, REDUCING(count), it->root);
    case ALLREDUCE:
        return START(Allreduce, Iallreduce, REDUCING(count));
    case REDUCE_SCATTER_BLOCK:
        return START(Reduce_scatter_block, Ireduce_scatter_block, REDUCING(count));
    case REDUCE_SCATTER:
        return START(Reduce_scatter, Ireduce_scatter, REDUCING(counts));
    case SCAN:
        return START(Scan, Iscan, REDUCING(count));
    case EXSCAN:
        return START(Exscan, Iexscan, REDUCING(count));
    default:
        return MPI_Barrier(it->comm);
    }
}

static inline int end_call(call *it)
{
    bool is_persistent = it->how == PERSISTENT && it->request != MPI_REQUEST_NULL;
    if (is_persistent)
        MPI_Start(&it->request);
    int error = MPI_Wait(&it->request, MPI_STATUS_IGNORE);
    if (is_persistent)
        MPI_Request_free(&it->request);
    return error;
}

/* Item `index` of what `rank` sends. Sums of these fit a short. */
static inline int input_of(int rank, long index)
{
    return (int)((index + 37 * rank) % 251);
}

static inline int sum_of(int ranks, long index)
{
    int sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += input_of(rank, index);
    return sum;
}

/* Item `index` of what `rank` of `ranks` receives, where a block has `items`; or UNDEFINED. */
static inline int result_of(const call *it, int rank, int ranks, long items, long index)
{
    collective kind = it->kind;
    bool is_for_root = kind == GATHER || kind == GATHERV || kind == REDUCE;
    if (kind == BARRIER || (is_for_root && rank != it->root) || (kind == EXSCAN && rank == 0))
        return UNDEFINED;
    long own = is_scatter(kind) || is_alltoall(kind) || is_reduce_scatter(kind) ? rank * items : 0;
    if (kind >= REDUCE)
        return sum_of(kind == SCAN ? rank + 1 : kind == EXSCAN ? rank : ranks, own + index);
    if (kind == BCAST || is_scatter(kind))
        return input_of(it->root, own + index);
    return input_of((int)(index / items), own + index % items);
}

#endif
