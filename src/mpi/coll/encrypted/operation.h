/* The engine. An operation cuts its data into pieces and keeps a few moving at once, each in a lane
 * of its own. A piece is cut into slices, each with a leader on every node, and goes through:
 *
 *   give      every rank hands the leaders on its node their slices of its input
 *   reduce    a leader combines those in rank order
 *   exchange  the leaders of a slice run a pattern between nodes, as the stage directs
 *   collect   every rank takes the leaders' results
 *
 * With the group of all ranks, each rank acts as a node of its own and only the exchange is left.
 * Nothing blocks, so blocking, nonblocking and persistent calls drive the same steps. */
#ifndef EM_COLL_OPERATION_H
#define EM_COLL_OPERATION_H

#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/exchange.h"
#include "mpi/coll/encrypted/parcel.h"

#define EM_LANES 3
#define EM_LANE_BUFFERS 6

typedef struct em_operation em_operation;

typedef struct {
    em_operation *operation;
    em_channel channel;
    enum { EM_IDLE, EM_GIVE, EM_REDUCE, EM_EXCHANGE, EM_COLLECT, EM_CLOSE } state;
    size_t piece_index;
    em_range piece; /* in the whole vector */
    int slices;
    int cursor; /* the next rank to reduce, round to run or slice to collect */

    /* What a stage works with, on a leader. */
    em_range slice;      /* in the whole vector */
    const char *partial; /* the node's result for the slice, packed; may be `total` */
    char *total;         /* where the result of all nodes goes */
    void *stage_state;   /* the stage's own; NULL when a piece begins */

    const char *input; /* this rank's piece, packed */
    em_parcel given, shared;
    em_delivery first, latest;
    em_exchange exchange;
    void *buffers[EM_LANE_BUFFERS];
    int buffer_count;
} em_lane;

/* A stage takes a slice from `partial` to `total`, through any number of rounds of exchange. */
typedef struct {
    /* Optional, and the same on every rank. Sees a planned operation, and may change its pattern,
     * its piece size and its stage_data. Returns NULL, or a literal that says why it cannot serve.
     */
    const char *(*plan)(em_operation *operation);

    /* Called with index 0, then again after each round. Either describes the next round and returns
     * true, or leaves the result in lane->total and returns false. */
    bool (*next_round)(em_lane *lane, int index, em_round *round);

    bool needs_secret; /* if so, comm->secret is ready before any round */
} em_stage;

extern const em_stage em_stage_each_hop, em_stage_seal_once;

struct em_operation {
    em_comm *comm;
    em_element element;
    size_t count;
    const void *input;
    void *output;
    em_range kept; /* the elements of the result that `output` takes */
    int giver;     /* the local index of the only rank with input, or EM_EVERYONE or EM_NO_ONE */
    int taker;     /* likewise, for the result */

    em_choice choice;
    em_pattern *pattern;
    const em_stage *stage;
    em_group group;
    int local_size, local_index; /* 1 and 0 in the group of all ranks */
    int slices;
    bool everyone_reduces; /* on a single node: no leaders, and nothing to collect */
    size_t piece_size;     /* in elements */

    /* With the group secret, these name one run of one operation, alike on all ranks. */
    uint64_t call, start;
    uint64_t series;

    size_t pieces, next_piece;
    int lane_count;
    int busy_lanes;

    /* Nonblocking and persistent operations only. */
    MPIR_Request *request;
    bool is_persistent;
    int references;
    em_operation *prev, *next;

    _Alignas(16) unsigned char stage_data[256]; /* the stage's own */
    em_lane lanes[EM_LANES];
};

enum { EM_EVERYONE = -1, EM_NO_ONE = -2 };

/* Describes an allreduce, which a caller may then narrow. `input` may be MPI_IN_PLACE. */
void em_operation_init(em_operation *operation, em_comm *comm, const void *input, void *output,
                       size_t count, MPI_Datatype type, MPI_Op op);

/* Sets the pattern, the stage, the groups and the piece size. `root` is a rank, or -1. */
void em_operation_plan(em_operation *operation, em_grouping grouping, em_pattern *pattern,
                       const em_stage *stage, int root);

/* Gives a planned operation its tags, and its place in one of its communicator's sequences. The
 * one that shares the group secret has none: it starts whenever a rank first needs the secret. */
void em_operation_commit(em_operation *operation, em_sequence *sequence);

/* Begins a run. */
void em_operation_start(em_operation *operation);

/* Does a bounded amount of work, and sets `moved` if there was any. True when the run is over. */
bool em_operation_advance(em_operation *operation, bool *moved);

/* The MPI error code of a run that is over. */
int em_operation_error(const em_operation *operation);

/* Commits, starts and finishes a blocking operation. */
int em_operation_run(em_operation *operation);

/* Takes the lane's piece as far as it can go now. */
void em_lane_advance(em_lane *lane, bool *moved);

/* Scratch that lasts until the piece is done. A stage may take three. */
void *em_lane_buffer(em_lane *lane, size_t size);

#endif
