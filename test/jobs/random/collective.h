/* One collective call: collective.c drives it, and movement.c and reduction.c model it. */
#ifndef EM_RANDOM_COLLECTIVE_H
#define EM_RANDOM_COLLECTIVE_H

#include "buffer.h"
#include "communicator.h"
#include "operation.h"

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

/* Who gives data to whom. */
enum pattern {
    BARRIER,
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLTOALL,
    REDUCE, /* the reductions start here */
    ALLREDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
};

struct collective {
    const struct routine *routine;
    const struct communicator *comm;
    const struct unit *unit;
    long units; /* in a block, or for the v and w forms in a typical one */
    struct buffer send, receive;
    struct dice shared, own;
    enum form form;
    int root, root_id;
    bool in_place;
    MPI_Request request;

    /* for reductions */
    const struct operation *operation;
    const struct layout *layout;
    MPI_Op op;
    int count, *counts; /* of the input, and of each rank's part of a scattered result */
};

struct routine {
    const char *name;
    enum pattern pattern;
    enum shape shape;
    void (*call)(struct collective *);
};

extern const struct routine routines[];
extern const int routine_count;

/* `prepare` chooses the arguments. `load` fills the input and says what the output will be. */
void movement_prepare(struct collective *c);
void movement_load(struct collective *c, struct dice data);
void reduction_prepare(struct collective *c);
void reduction_load(struct collective *c, struct dice data);
void reduction_accept_undefined(struct collective *c);

#endif
