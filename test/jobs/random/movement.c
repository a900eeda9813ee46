/* The model of the collectives that only move data. Each block is a transfer, whose size and
 * content both ends derive from who sends it to whom. */
#include "collective.h"

enum { EVERYONE = MOST_RANKS };

struct transfers {
    int count; /* -1 if the buffer is not significant */
    struct transfer {
        int from, to, edge;
    } list[MOST_RANKS];
};

static struct transfers transfers_of(const struct collective *c, bool sending)
{
    const struct communicator *comm = c->comm;
    const struct neighbours *neighbours = sending ? &comm->destinations : &comm->sources;
    enum pattern pattern = c->routine->pattern;
    bool is_root = comm->id == c->root_id, faces_root = c->root >= 0;
    struct transfers all = {comm->peers, {{0}}}, none = {-1, {{0}}};
    bool to_everyone = pattern == ALLGATHER || pattern == NEIGHBOR_ALLGATHER;

    if (pattern == BARRIER)
        return none;
    if (pattern == BCAST)
        return (sending ? is_root : faces_root && !is_root)
                   ? (struct transfers){1, {{c->root_id, EVERYONE, 0}}}
                   : none;
    if (pattern == GATHER && sending)
        return faces_root ? (struct transfers){1, {{comm->id, c->root_id, 0}}} : none;
    if (pattern == SCATTER && !sending)
        return faces_root ? (struct transfers){1, {{c->root_id, comm->id, 0}}} : none;
    if ((pattern == GATHER || pattern == SCATTER) && !is_root)
        return none;
    if (to_everyone && sending)
        return (struct transfers){1, {{comm->id, EVERYONE, 0}}};

    bool by_topology = pattern == NEIGHBOR_ALLGATHER || pattern == NEIGHBOR_ALLTOALL;
    all.count = by_topology ? neighbours->count : comm->peers;
    for (int i = 0; i < all.count; i++) {
        struct neighbour peer =
            by_topology ? neighbours->list[i] : (struct neighbour){comm->peer_ids[i], 0};
        all.list[i] = to_everyone ? (struct transfer){peer.id, EVERYONE, 0}
                      : sending   ? (struct transfer){comm->id, peer.id, peer.edge}
                                  : (struct transfer){peer.id, comm->id, peer.edge};
    }
    return all;
}

static struct dice dice_of(struct dice dice, struct transfer transfer)
{
    return dice_for(dice_for(dice_for(dice, transfer.from), transfer.to), transfer.edge);
}

static long units_of(const struct collective *c, struct transfer transfer)
{
    const struct communicator *comm = c->comm;
    if (c->routine->shape == REGULAR) {
        /* The two groups of an intercommunicator may send different amounts. */
        bool from_here = rank_of(transfer.from, comm->size, comm->ids) >= 0;
        struct dice group = dice_for(c->shared, from_here ? comm->ids[0] : comm->peer_ids[0]);
        return comm->inter ? c->units * ((roll(&group, 5) + 1) / 3 + !one_in(&group, 6)) : c->units;
    }
    if (c->routine->pattern == ALLTOALL && c->in_place && transfer.from > transfer.to)
        transfer = (struct transfer){transfer.to, transfer.from, 0};
    struct dice call = c->shared, dice = dice_of(c->shared, transfer);
    long step = c->units ? roll_divisor(&call, c->units) : 1;
    if (one_in(&call, 5))
        return c->units;
    return one_in(&dice, 6) ? 0 : step * roll(&dice, 2 * c->units / step + 1);
}

static struct buffer make_buffer(struct collective *c, bool sending)
{
    struct transfers transfers = transfers_of(c, sending);
    long units[MOST_RANKS];
    if (transfers.count < 0 && c->routine->pattern == BCAST)
        return (struct buffer){.type = MPI_INT};
    if (transfers.count < 0 || (c->in_place && sending != (c->routine->pattern == SCATTER)))
        return ignored_buffer(&c->own);
    for (int i = 0; i < transfers.count; i++)
        units[i] = units_of(c, transfers.list[i]);
    enum pattern pattern = c->routine->pattern;
    bool single = sending
                      ? pattern == GATHER || pattern == ALLGATHER || pattern == NEIGHBOR_ALLGATHER
                      : pattern == SCATTER;
    return roll_buffer(&c->own, c->unit, single ? REGULAR : c->routine->shape, transfers.count,
                       units);
}

void movement_prepare(struct collective *c)
{
    const struct communicator *comm = c->comm;
    int blocks = comm->size > comm->peers ? comm->size : comm->peers;
    c->unit = roll_unit(&c->shared, ANY_FAMILY);
    c->units = roll_units(&c->shared, c->unit, c->routine->pattern == BCAST ? 1 : blocks);
    c->send = make_buffer(c, true);
    c->receive = make_buffer(c, false);
}

void movement_load(struct collective *c, struct dice data)
{
    struct transfers out = transfers_of(c, true), in = transfers_of(c, false);
    bool from_receive_buffer = c->in_place && c->routine->pattern != SCATTER;
    for (int i = 0; i < out.count; i++) {
        long bytes = units_of(c, out.list[i]) * unit_size(c->unit);
        int block = from_receive_buffer && c->routine->pattern != ALLTOALL ? c->comm->rank : i;
        buffer_fill(from_receive_buffer ? &c->receive : &c->send, block,
                    content(dice_of(data, out.list[i]), bytes), bytes);
    }
    for (int i = 0; i < in.count && c->receive.blocks; i++) {
        long bytes = units_of(c, in.list[i]) * unit_size(c->unit);
        if (in.list[i].from != MPI_PROC_NULL)
            buffer_expect(&c->receive, i, content(dice_of(data, in.list[i]), bytes), bytes);
    }
}
