#include "communicator.h"

int rank_of(int id, int count, const int *ids)
{
    while (count-- > 0 && ids[count] != id)
        ;
    return count;
}

int roll_id(struct dice *dice, const struct communicator *comm)
{
    bool local_first = comm->ids[0] <= comm->peer_ids[0];
    int first = local_first ? comm->size : comm->peers,
        index = roll(dice, comm->size + comm->peers);
    const int *ids = (index < first) == local_first ? comm->ids : comm->peer_ids;
    return ids[index < first ? index : index - first];
}

/* Frees the group. */
static int list_ids(MPI_Group group, int *ids)
{
    MPI_Group world;
    int size;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &size);
    for (int rank = 0; rank < size; rank++)
        MPI_Group_translate_ranks(group, 1, &rank, world, &ids[rank]);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    return size;
}

static struct communicator adopt(MPI_Comm handle, const char *name)
{
    struct communicator comm = {.handle = handle, .name = name};
    MPI_Group group;
    int inter;
    MPI_Comm_test_inter(handle, &inter);
    comm.inter = inter;
    MPI_Comm_rank(handle, &comm.rank);
    MPI_Comm_group(handle, &group);
    comm.size = list_ids(group, comm.ids);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(handle, &group);
    comm.peers = list_ids(group, comm.peer_ids);
    comm.id = comm.ids[comm.rank];
    return comm;
}

/* Up to `most` groups, often with their ranks in another order. */
static MPI_Comm split(struct dice *dice, const struct communicator *parent, int most)
{
    struct dice own = dice_for(*dice, parent->id);
    int groups = 1 + roll(dice, most), colour = one_in(&own, 2) ? 0 : roll(&own, groups);
    MPI_Comm handle;
    MPI_Comm_split(parent->handle, colour, one_in(dice, 2) ? 0 : roll(&own, 100), &handle);
    return handle;
}

static MPI_Comm two_groups(struct dice *dice, const struct communicator *parent)
{
    int *order = shuffled(dice, parent->size), first = 1 + roll(dice, parent->size - 1);
    int place = rank_of(parent->rank, parent->size, order);
    MPI_Comm group, handle;
    MPI_Comm_split(parent->handle, place < first, place, &group);
    MPI_Intercomm_create(group, 0, parent->handle, order[place < first ? first : 0], 1, &handle);
    MPI_Comm_free(&group);
    return handle;
}

static void add_neighbour(struct neighbours *neighbours, const struct communicator *comm, int rank,
                          int edge)
{
    int id = rank == MPI_PROC_NULL ? rank : comm->ids[rank];
    neighbours->list[neighbours->count++] = (struct neighbour){id, edge};
}

static struct communicator cartesian(struct dice *dice, const struct communicator *parent)
{
    int dimensions = 1 + roll(dice, 3), sizes[3] = {0}, periodic[3];
    for (int i = 0; i < dimensions; i++)
        periodic[i] = roll(dice, 2);
    MPI_Comm handle;
    MPI_Dims_create(parent->size, dimensions, sizes);
    MPI_Cart_create(parent->handle, dimensions, sizes, periodic, 0, &handle);
    struct communicator comm = adopt(handle, "a grid");
    for (int i = 0; i < dimensions; i++) {
        /* What is sent downwards arrives from above, even where both are the same process. */
        int below, above, down = 2 * i, up = 2 * i + 1;
        MPI_Cart_shift(handle, i, 1, &below, &above);
        add_neighbour(&comm.destinations, &comm, below, down);
        add_neighbour(&comm.destinations, &comm, above, up);
        add_neighbour(&comm.sources, &comm, below, up);
        add_neighbour(&comm.sources, &comm, above, down);
    }
    return comm;
}

/* Random edges, which may be loops or repeat. MPI_Graph_create needs each in both directions. */
static struct communicator graph(struct dice *dice, const struct communicator *parent,
                                 bool distributed)
{
    struct communicator comm = *parent;
    int edges = roll(dice, MOST_NEIGHBOURS + 1), from[MOST_NEIGHBOURS], to[MOST_NEIGHBOURS];
    edges -= distributed ? 0 : edges % 2;
    int in[MOST_NEIGHBOURS], out[MOST_NEIGHBOURS];
    for (int edge = 0; edge < edges; edge++) {
        bool reverse = !distributed && edge % 2;
        from[edge] = reverse ? to[edge - 1] : roll(dice, comm.size);
        to[edge] = reverse ? from[edge - 1] : roll(dice, comm.size);
        if (to[edge] == comm.rank) {
            in[comm.sources.count] = from[edge];
            add_neighbour(&comm.sources, &comm, from[edge], edge);
        }
        if (from[edge] == comm.rank) {
            out[comm.destinations.count] = to[edge];
            add_neighbour(&comm.destinations, &comm, to[edge], edge);
        }
    }
    if (distributed) {
        comm.name = "a distributed graph";
        MPI_Dist_graph_create_adjacent(parent->handle, comm.sources.count, in, MPI_UNWEIGHTED,
                                       comm.destinations.count, out, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                       0, &comm.handle);
        return comm;
    }
    int ends[MOST_RANKS], listed = 0;
    for (int rank = 0; rank < comm.size; ends[rank++] = listed)
        for (int edge = 0; edge < edges; edge++)
            if (from[edge] == rank)
                out[listed++] = to[edge];
    comm.name = "a graph";
    MPI_Graph_create(parent->handle, comm.size, ends, out, 0, &comm.handle);
    return comm;
}

static struct communicator derive(struct dice *dice, const struct communicator *parent)
{
    struct communicator comm;
    MPI_Comm handle;
    MPI_Request request;
    long kind = roll(dice, parent->size > 1 ? 11 : 8);
    switch (kind) {
    case 0:
        MPI_Comm_dup(parent->handle, &handle);
        return adopt(handle, "a duplicate");
    case 1:
    case 2:
        MPI_Comm_idup(parent->handle, &handle, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return adopt(handle, "a nonblocking duplicate");
    case 3:
        MPI_Comm_split_type(parent->handle, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &handle);
        comm = adopt(handle, "a host");
        comm.shares_memory = true;
        return comm;
    case 4:
    case 5:
    case 6:
    case 7:
        comm = kind < 6 ? cartesian(dice, parent) : graph(dice, parent, kind == 6);
        comm.has_topology = true;
        return comm;
    case 8:
        comm = adopt(two_groups(dice, parent), "two groups");
        MPI_Intercomm_merge(comm.handle, comm.ids[0] < comm.peer_ids[0], &handle);
        communicator_free(&comm);
        return adopt(handle, "a merged intercommunicator");
    default:
        return adopt(two_groups(dice, parent), "an intercommunicator");
    }
}

struct communicator roll_communicator(struct dice dice, MPI_Comm parent)
{
    struct communicator comm = adopt(parent, "the world");
    if (parent == MPI_COMM_WORLD && one_in(&dice, 8))
        return comm;
    if (one_in(&dice, 2))
        return derive(&dice, &comm);
    struct communicator part = adopt(split(&dice, &comm, 3), "a part");
    comm = derive(&dice, &part);
    communicator_free(&part);
    return comm;
}

void communicator_free(struct communicator *comm)
{
    if (comm->handle != MPI_COMM_WORLD)
        MPI_Comm_free(&comm->handle);
}
