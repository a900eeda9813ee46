/* What a rank knows of its federation. call.h is how computations use it.
 *
 * Work between parties is divided into lanes, the same number for every party. Each lane is held by
 * one rank of each party, and has its own channel to the same lane of every other party. */
#ifndef EM_PRIVATE_FEDERATION_FEDERATION_H
#define EM_PRIVATE_FEDERATION_FEDERATION_H

#include <empich.h>

#include "keys/roster.h"

#define EM_LANES_MAX 64

typedef struct em_federation em_federation;

/* Only the last fields may be written from outside this folder. */
struct em_federation {
    int party, parties;
    char names[EM_PARTIES_MAX][EM_PARTY_NAME_BYTES];
    int ranks_of[EM_PARTIES_MAX], all_ranks;

    MPI_Comm comm;   /* a duplicate of what joined */
    MPI_Comm joined; /* for em_raise alone: what joined, or `comm` once that has been freed */
    int joined_key;
    int rank, ranks;
    MPI_Info info; /* a copy of join's; never MPI_INFO_NULL */
    double bound;  /* 0 if there is none */

    int lanes;
    int lane;                  /* that this rank holds, or -1 */
    int holders[EM_LANES_MAX]; /* each lane's rank, in rising order; the first need not be 0 */

    struct em_lane *own_lane; /* NULL on a rank that holds none */
    struct em_call *call;
    struct em_forwarder *forwarder;
    struct em_background *background;

    /* For secret sharing. Leaving calls `free_shares`, if it is set. */
    void *shares;
    void (*free_shares)(void *shares);
};

#endif
