/* What the engine keeps for a communicator: where its ranks are, and how many calls it has had. */
#ifndef EM_COLL_COMM_H
#define EM_COLL_COMM_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "mpi/coll/encrypted/engine/process.h"

/* Calls that all ranks make in one order. */
typedef struct {
    uint64_t series; /* unlike a context id, never used again in this process */
    uint64_t call;   /* the latest one's number, which no other sequence has */
} em_sequence;

typedef TAILQ_HEAD(em_run_list, em_run) em_run_list;

typedef struct em_comm {
    em_process *process;
    void *mpi;        /* the runtime's own communicator */
    uint32_t context; /* differs from that of every other communicator that shares a rank */
    int size, rank;

    /* Blocking and nonblocking calls are numbered apart, because MPI-IO starts nonblocking ones
     * from its polls, at moments that differ between ranks. */
    em_sequence blocking, nonblocking;

    int nodes, node;
    int fewest_on_a_node, most_on_a_node;
    bool has_nodes_in_rank_order;
    int *node_of;    /* by rank */
    int *members;    /* ranks, by node and then by rank */
    int *node_start; /* where each node begins in `members`, and the last one ends */

    atomic_int *bytes_ahead; /* by rank; for the runtime, to keep a sender from getting far ahead */

    /* The neighbours are the ranks on this node, this one included. A local index counts them. */
    int local_size, local_index;
    const int *local_ranks;
    int *slot_owners; /* each neighbour's number in the process's slots */

    /* NULL until a protection needs them; to be used only once they are ready. */
    struct em_group_keys *keys;
    atomic_bool has_keys_ready;
    const uint8_t *key_across_jobs; /* stands in for the job secret, if there are several jobs */

    /* See queue.h. */
    int running;
    em_run_list waiting;
} em_comm;

/* `node_of` numbers the ranks' nodes from 0, in the order of their lowest ranks. The caller fills
 * in `mpi`, `context`, `slot_owners` and `key_across_jobs`, and releases the result with free. */
em_comm *em_comm_create(em_process *process, int size, int rank, const int *node_of);

/* A number that this process has not had before. */
uint64_t em_new_series(void);

/* Blocking calls have odd numbers, and the others even ones from 2. */
static inline uint64_t em_next_call(em_sequence *sequence)
{
    return sequence->call += 2;
}

static inline int em_comm_node_size(const em_comm *comm, int node)
{
    return comm->node_start[node + 1] - comm->node_start[node];
}

/* The index of `rank` among the ranks on its node. */
int em_comm_local_index(const em_comm *comm, int rank);

/* Consecutive neighbours, by local index. After the last comes the first. */
typedef struct {
    int first, count;
} em_neighbours;

static inline int em_neighbour_at(const em_comm *comm, em_neighbours neighbours, int index)
{
    int neighbour = neighbours.first + index;
    return neighbour < comm->local_size ? neighbour : neighbour - comm->local_size;
}

#endif
