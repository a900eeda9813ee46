/* A random communicator. The model knows a process by its rank in MPI_COMM_WORLD: its id. */
#ifndef EM_RANDOM_COMMUNICATOR_H
#define EM_RANDOM_COMMUNICATOR_H

#include "step.h"

enum { MOST_RANKS = 32, MOST_NEIGHBOURS = 16 };

struct neighbours {
    int count;
    struct neighbour {
        int id;   /* or MPI_PROC_NULL */
        int edge; /* tells apart the edges that join the same two processes */
    } list[MOST_NEIGHBOURS];
};

struct communicator {
    MPI_Comm handle;
    const char *name;
    int id, rank;
    int size, ids[MOST_RANKS];
    /* Those that ranks in a call refer to: the remote group, or the group itself. */
    int peers, peer_ids[MOST_RANKS];
    bool inter, shares_memory, has_topology;
    struct neighbours sources, destinations;
};

/* Collective over `parent`, whose ranks all give the same dice. Each gets a communicator. */
struct communicator roll_communicator(struct dice dice, MPI_Comm parent);
void communicator_free(struct communicator *comm);

/* One of the processes of either group, the same for every rank that has the same dice. */
int roll_id(struct dice *dice, const struct communicator *comm);

/* The rank of a process in `ids`, or -1. */
int rank_of(int id, int count, const int *ids);

#endif
