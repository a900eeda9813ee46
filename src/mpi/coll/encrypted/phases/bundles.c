/* A section holds what one sender has for the receivers on one node: where each one's block ends,
 * and then the blocks. It says so itself because, in the calls that end in v, a leader knows
 * nothing of the sizes. A sender shares a row of sections, one for each node, and a bundle has one
 * from each sender on a node.
 *
 * A piece serves the nodes at some range of distances, in both directions. So in place, a block
 * leaves in the same piece as the one that replaces it. */
#include "mpi/coll/encrypted/phases/bundles.h"

#include <stdlib.h>

#include "mpi/coll/encrypted/phases/direct.h"

typedef uint32_t block_end;

typedef struct {
    const int *ranks;
    int count;
} rank_list;

/* To and from one node, which may be this one. */
typedef struct {
    rank_list senders, receivers; /* there */
    int leader;                   /* here, by local index; -1 for this node */
    int far_leader;               /* a rank */
    char *bundle;                 /* that leaves; NULL if this rank sends none */
    size_t filled;
    em_coll_message sent, received;
} route;

typedef struct {
    rank_list senders, receivers; /* here */
    int own_place;                /* among those receivers, or -1 */
    size_t row_room;
    char *inbox; /* the bundles that this rank receives, each in room for the longest */
    int count;
    route routes[];
} routing;

static rank_list ranks_on(const em_comm *comm, int node, const int *chosen)
{
    if (*chosen == EM_EVERY_RANK)
        return (rank_list){comm->members + comm->node_start[node], em_comm_node_size(comm, node)};
    return (rank_list){chosen, comm->node_of[*chosen] == node};
}

/* Both directions between two nodes use one connection, where acknowledgements ride on data. */
static int leader_on(const em_plan *plan, int node, int distance)
{
    int root = em_plan_root(plan);
    if (root != EM_EVERY_RANK)
        return plan->comm->node_of[root] == node ? plan->group.root_leader : 0;
    return (distance - 1) % em_comm_node_size(plan->comm, node);
}

static size_t section_room(const em_plan *plan, int receivers)
{
    return (size_t)receivers * (sizeof(block_end) + plan->limits.most_bundled);
}

static size_t arriving_room(const em_plan *plan, const routing *all, const route *way)
{
    return (size_t)way->senders.count * section_room(plan, all->receivers.count);
}

static size_t leaving_room(const em_plan *plan, const routing *all, const route *way)
{
    return (size_t)all->senders.count * section_room(plan, way->receivers.count);
}

static size_t inbox_room(const em_plan *plan, const routing *all, int leader)
{
    size_t room = 0;
    for (const route *way = all->routes; way < all->routes + all->count; way++)
        room += way->leader == leader ? arriving_room(plan, all, way) : 0;
    return room;
}

static void add_route(const em_plan *plan, routing *all, int node, int distance)
{
    const em_comm *comm = plan->comm;
    route *way = &all->routes[all->count++];
    *way = (route){.senders = ranks_on(comm, node, &plan->source),
                   .receivers = ranks_on(comm, node, &plan->destination),
                   .leader = -1};
    if (distance > 0) {
        way->leader = leader_on(plan, comm->node, distance);
        way->far_leader = comm->members[comm->node_start[node] + leader_on(plan, node, distance)];
    }
    all->row_room += section_room(plan, way->receivers.count);
}

static routing *find_routes(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    const em_comm *comm = plan->comm;
    int nearest = (int)pipeline->piece * plan->distances_per_piece;
    int end = MIN(nearest + plan->distances_per_piece, comm->nodes / 2 + 1);
    routing *all =
        em_pipeline_buffer(pipeline, sizeof *all + 2 * (size_t)(end - nearest) * sizeof(route));
    *all = (routing){.senders = ranks_on(comm, comm->node, &plan->source),
                     .receivers = ranks_on(comm, comm->node, &plan->destination),
                     .own_place = plan->destination == EM_EVERY_RANK ? comm->local_index
                                  : plan->destination == comm->rank  ? 0
                                                                     : -1};
    int root = em_plan_root(plan);
    if (root != EM_EVERY_RANK && em_is_remote(comm, root)) {
        int apart = abs(comm->node_of[root] - comm->node);
        int distance = MIN(apart, comm->nodes - apart);
        if (distance >= nearest && distance < end)
            add_route(plan, all, comm->node_of[root], distance);
        return all;
    }
    for (int distance = nearest; distance < end; distance++) {
        add_route(plan, all, (comm->node + distance) % comm->nodes, distance);
        if (distance > 0 && 2 * distance < comm->nodes)
            add_route(plan, all, (comm->node + comm->nodes - distance) % comm->nodes, distance);
    }
    return all;
}

static size_t end_of_block(const char *section, int place)
{
    block_end end = 0;
    if (place >= 0)
        memcpy(&end, section + (size_t)place * sizeof end, sizeof end);
    return end;
}

static em_block bundled_block(const em_plan *plan, int receiver)
{
    em_block block = em_block_of(&plan->sent, receiver);
    return block.size <= plan->limits.most_bundled && receiver != plan->comm->rank ? block
                                                                                   : (em_block){0};
}

/* Returns its size. */
static size_t write_section(const em_plan *plan, rank_list receivers, char *section)
{
    char *blocks = section + (size_t)receivers.count * sizeof(block_end);
    block_end end = 0;
    for (int i = 0; i < receivers.count; i++) {
        em_block block = bundled_block(plan, receivers.ranks[i]);
        em_block_pack(block, blocks + end, block.size);
        end += (block_end)block.size;
        memcpy(section + (size_t)i * sizeof end, &end, sizeof end);
    }
    return (size_t)(blocks - section) + end;
}

/* 0 once there is an error, since ranks that disagree about sizes may lay sections out differently.
 */
static size_t section_size(em_pipeline *pipeline, const char *section, int receivers)
{
    if (pipeline->channel.error)
        return 0;
    size_t size = (size_t)receivers * sizeof(block_end) + end_of_block(section, receivers - 1);
    em_channel_check_size(&pipeline->channel, size, section_room(pipeline->run->plan, receivers));
    return pipeline->channel.error ? 0 : size;
}

/* Takes this rank's block from a section for this node, and returns the section's size. */
static size_t take_block(em_pipeline *pipeline, const routing *all, const char *section, int sender)
{
    const em_plan *plan = pipeline->run->plan;
    size_t size = section_size(pipeline, section, all->receivers.count);
    if (size == 0)
        return 0;
    size_t ends = (size_t)all->receivers.count * sizeof(block_end);
    size_t end = MIN(end_of_block(section, all->own_place), size - ends);
    size_t first = MIN(end_of_block(section, all->own_place - 1), end);
    em_block block = em_block_of(&plan->received, sender);
    if (block.size > plan->limits.most_bundled) {
        if (end == first)
            return size;
        em_forgo_direct_block(pipeline, sender);
    }
    em_channel_check_size(&pipeline->channel, end - first, block.size);
    em_block_unpack(block, section + ends + first, MIN(end - first, block.size));
    return size;
}

/* `sender` is a local index. */
static bool is_in_row(const em_plan *plan, const route *way, int sender)
{
    if (way->leader >= 0)
        return way->receivers.count > 0 && way->leader != sender;
    return way->receivers.count > 1 || (way->receivers.count == 1 &&
                                        way->receivers.ranks[0] != plan->comm->local_ranks[sender]);
}

static bool has_row(const em_plan *plan, const routing *all, int sender)
{
    for (const route *way = all->routes; way < all->routes + all->count; way++) {
        if (is_in_row(plan, way, sender))
            return true;
    }
    return false;
}

static size_t own_row_size(const em_plan *plan, const routing *all)
{
    size_t size = 0;
    for (const route *way = all->routes; way < all->routes + all->count; way++) {
        int count = is_in_row(plan, way, plan->comm->local_index) ? way->receivers.count : 0;
        for (int i = 0; i < count; i++)
            size += sizeof(block_end) + bundled_block(plan, way->receivers.ranks[i]).size;
    }
    return size;
}

static em_neighbours row_readers(const em_plan *plan)
{
    return plan->destination == EM_EVERY_RANK
               ? em_all_neighbours(plan->comm)
               : em_one_neighbour(leader_on(plan, plan->comm->node, 1));
}

static bool share_row(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    int me = plan->comm->local_index;
    pipeline->channel.takes_shorter = true;
    routing *all = pipeline->state = pipeline->state ? pipeline->state : find_routes(pipeline);
    bool sends = plan->source == EM_EVERY_RANK || plan->source == plan->comm->rank;
    if (!sends || !has_row(plan, all, me))
        return true;
    char *row = em_pipeline_open(pipeline, EM_INPUT_TRANSFER, own_row_size(plan, all));
    if (!row)
        return false;
    size_t size = 0;
    for (const route *way = all->routes; way < all->routes + all->count; way++)
        size += is_in_row(plan, way, me) ? write_section(plan, way->receivers, row + size) : 0;
    em_pipeline_share(pipeline, EM_INPUT_TRANSFER, (em_readers){.neighbours = row_readers(plan)});
    return true;
}

static bool shares_inbox(const routing *all)
{
    return all->receivers.count > 1;
}

/* Makes room for the bundles that this rank leads, and expects those that arrive. */
static bool prepare_bundles(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    int me = plan->comm->local_index;
    routing *all = pipeline->state;
    size_t arriving = inbox_room(plan, all, me), leaving = 0;
    if (arriving &&
        !(all->inbox = shares_inbox(all) ? em_pipeline_open(pipeline, EM_RESULT_TRANSFER, arriving)
                                         : em_pipeline_buffer(pipeline, arriving)))
        return false;
    for (const route *way = all->routes; way < all->routes + all->count; way++)
        leaving += way->leader == me ? leaving_room(plan, all, way) : 0;
    char *next_in = all->inbox, *next_out = leaving ? em_pipeline_buffer(pipeline, leaving) : NULL;
    for (route *way = all->routes; way < all->routes + all->count; way++) {
        if (way->leader != me)
            continue;
        size_t in = arriving_room(plan, all, way), out = leaving_room(plan, all, way);
        if (in) {
            way->received =
                em_receive_up_to(&pipeline->channel, way->far_leader, em_bytes(next_in, in));
            next_in += in;
        }
        if (out) {
            way->bundle = next_out;
            next_out += out;
        }
    }
    em_count(plan->comm->process, EM_STEPS, arriving || leaving);
    return true;
}

static void add_own_sections(const em_plan *plan, routing *all)
{
    for (route *way = all->routes; way < all->routes + all->count; way++) {
        if (way->bundle)
            way->filled += write_section(plan, way->receivers, way->bundle + way->filled);
    }
}

static void take_row(em_pipeline *pipeline, routing *all, const char *row, int sender)
{
    const em_plan *plan = pipeline->run->plan;
    for (route *way = all->routes; way < all->routes + all->count; way++) {
        if (!is_in_row(plan, way, sender))
            continue;
        if (way->leader < 0) {
            row += take_block(pipeline, all, row, plan->comm->local_ranks[sender]);
            continue;
        }
        size_t size = section_size(pipeline, row, way->receivers.count);
        if (way->bundle) {
            memcpy(way->bundle + way->filled, row, size);
            way->filled += size;
        }
        row += size;
    }
}

/* Also takes the blocks that neighbours have for this rank. */
static bool send_bundles(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    int me = plan->comm->local_index;
    routing *all = pipeline->state;
    em_neighbours readers = row_readers(plan);
    if (readers.count == 1 && readers.first != me)
        return true;
    for (; pipeline->cursor < all->senders.count; pipeline->cursor++) {
        int sender = plan->source == EM_EVERY_RANK ? pipeline->cursor : plan->group.root_leader;
        if (sender == me) {
            add_own_sections(plan, all);
        } else if (has_row(plan, all, sender)) {
            const char *row = em_pipeline_read(pipeline, &pipeline->latest, EM_INPUT_TRANSFER,
                                               sender, all->row_room, (em_range){0, all->row_room});
            if (!row)
                return false;
            take_row(pipeline, all, row, sender);
            em_pipeline_end_reading(pipeline, &pipeline->latest);
        }
    }
    for (route *way = all->routes; way < all->routes + all->count; way++) {
        if (way->bundle)
            way->sent =
                em_send(&pipeline->channel, way->far_leader, em_bytes(way->bundle, way->filled));
    }
    return true;
}

static void take_inbox(em_pipeline *pipeline, const routing *all, const char *inbox, int leader)
{
    for (const route *way = all->routes; way < all->routes + all->count; way++) {
        if (way->leader != leader)
            continue;
        const char *section = inbox;
        for (int i = 0; i < way->senders.count; i++)
            section += take_block(pipeline, all, section, way->senders.ranks[i]);
        inbox += arriving_room(pipeline->run->plan, all, way);
    }
}

/* Up to the end of its last bundle. Without a slot, that much is sent to each neighbour. */
static size_t inbox_size(const em_plan *plan, const routing *all)
{
    size_t start = 0, end = 0;
    for (const route *way = all->routes; way < all->routes + all->count; way++) {
        if (way->leader != plan->comm->local_index)
            continue;
        end = way->received.size ? start + way->received.size : end;
        start += arriving_room(plan, all, way);
    }
    return end;
}

static bool finish_own_bundles(em_pipeline *pipeline, routing *all)
{
    const em_plan *plan = pipeline->run->plan;
    for (route *way = all->routes; way < all->routes + all->count; way++) {
        if (!em_message_is_done(&pipeline->channel, &way->received) ||
            !em_message_is_done(&pipeline->channel, &way->sent))
            return false;
    }
    if (!all->inbox)
        return true;
    if (shares_inbox(all)) {
        pipeline->shared_result.size = inbox_size(plan, all);
        em_pipeline_share(pipeline, EM_RESULT_TRANSFER,
                          (em_readers){.neighbours = em_all_neighbours(plan->comm)});
    }
    take_inbox(pipeline, all, all->inbox, plan->comm->local_index);
    return true;
}

/* The cursor is 0 for this rank's own inbox, and then one more than a leader's index. */
static bool receive_bundles(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    routing *all = pipeline->state;
    if (pipeline->cursor == 0 && !finish_own_bundles(pipeline, all))
        return false;
    int leaders = shares_inbox(all) ? MIN(plan->comm->local_size, plan->comm->nodes / 2) : 0;
    for (pipeline->cursor = MAX(pipeline->cursor, 1); pipeline->cursor <= leaders;
         pipeline->cursor++) {
        int leader = pipeline->cursor - 1;
        size_t room = leader == plan->comm->local_index ? 0 : inbox_room(plan, all, leader);
        if (room == 0)
            continue;
        const char *inbox = em_pipeline_read(pipeline, &pipeline->latest, EM_RESULT_TRANSFER,
                                             leader, room, (em_range){0, room});
        if (!inbox)
            return false;
        take_inbox(pipeline, all, inbox, leader);
        em_pipeline_end_reading(pipeline, &pipeline->latest);
    }
    return true;
}

static bool keep_own_block(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    if (!em_is_last_part(pipeline))
        return true;
    em_block from = em_block_of(&plan->sent, plan->comm->rank);
    em_block to = em_block_of(&plan->received, plan->comm->rank);
    if (from.size <= to.size)
        em_block_copy(from, to);
    else
        em_channel_check_size(&pipeline->channel, from.size, to.size);
    return true;
}

/* Sets the limit and the distances so that a piece's rows and inboxes each fit a slot. Returns the
 * number of pieces. */
static size_t size_bundles(em_plan *plan, size_t size)
{
    const em_comm *comm = plan->comm;
    size_t blocks = (size_t)comm->most_on_a_node; /* at one distance */
    if (comm->nodes > 1 && em_plan_root(plan) == EM_EVERY_RANK)
        blocks *= blocks;
    if (comm->nodes > 2)
        blocks *= 2;
    size_t *limit = &plan->limits.most_bundled;
    *limit = MIN(*limit, MAX(EM_SLOT_BYTES / blocks, sizeof(block_end)) - sizeof(block_end));
    if (size != EM_SIZES_DIFFER)
        *limit = size <= *limit ? size : 0;
    if (*limit == 0)
        return 0;
    size_t room = comm->process->piece_size ? comm->process->piece_size : EM_SLOT_BYTES;
    size_t distances = (size_t)comm->nodes / 2 + 1, each = blocks * (sizeof(block_end) + *limit);
    if (distances * each <= room) {
        plan->distances_per_piece = (int)distances;
        return 1;
    }
    plan->distances_per_piece = (int)MAX(room / each, 1);
    return (distances - 1) / (size_t)plan->distances_per_piece + 1;
}

static bool has_direct_blocks(const em_plan *plan)
{
    size_t limit = plan->limits.most_bundled;
    return em_blocks_longest(&plan->sent, plan->comm->size) > limit ||
           em_blocks_longest(&plan->received, plan->comm->size) > limit;
}

void em_plan_deliveries(em_plan *plan, em_block_limits limits, size_t size)
{
    const em_comm *comm = plan->comm;
    if (size == 0)
        return;
    int root = em_plan_root(plan);
    if (root != EM_EVERY_RANK)
        plan->group.root_leader = em_comm_local_index(comm, root);
    plan->limits = limits;
    size_t bundle_pieces = size_bundles(plan, size);
    plan->parts = MAX(bundle_pieces, 1);
    plan->longest_block = plan->piece_size = 1; /* so there is one cut */

    /* Where all blocks are bundled, a root may still give a longer count for its own. */
    bool is_direct = size != plan->limits.most_bundled && has_direct_blocks(plan);
    bool has_own = !plan->is_in_place && (root == EM_EVERY_RANK || root == comm->rank);
    bool crosses = bundle_pieces && comm->nodes > 1;
    if (bundle_pieces)
        em_plan_add(plan, share_row);
    if (crosses)
        em_plan_add(plan, prepare_bundles);
    if (bundle_pieces)
        em_plan_add(plan, send_bundles);
    if (crosses)
        em_plan_add(plan, receive_bundles);
    if (is_direct)
        em_plan_add_ordered(plan, em_start_direct_blocks);
    if (has_own)
        em_plan_add(plan, keep_own_block);
    if (is_direct)
        em_plan_add(plan, em_finish_direct_blocks);
}
