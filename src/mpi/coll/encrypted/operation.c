#include "mpi/coll/encrypted/operation.h"

/* What a leader sends in one message, where the slot's size allows: two full packets. */
#define MESSAGE_BYTES ((size_t)120 << 10)
#define ONE_NODE_SLICE_BYTES ((size_t)32 << 10)

void em_operation_init(em_operation *operation, em_comm *comm, const void *input, void *output,
                       size_t count, MPI_Datatype type, MPI_Op op)
{
    /* Not the lanes, which are most of it: small calls use one. */
    memset(operation, 0, offsetof(em_operation, stage_data));
    operation->comm = comm;
    em_element_init(&operation->element, type, op);
    operation->count = operation->element.size ? count : 0;
    operation->input = input == MPI_IN_PLACE ? output : input;
    operation->output = output;
    operation->kept.count = count;
    operation->giver = operation->taker = EM_EVERYONE;
}

/* From what every rank knows, and so not from this node's own size. */
static size_t piece_bytes(const em_operation *operation)
{
    if (MPIR_CVAR_ENCRYPT_PIECE_SIZE)
        return (size_t)MPIR_CVAR_ENCRYPT_PIECE_SIZE;
    size_t slice = operation->group.size == 1 ? ONE_NODE_SLICE_BYTES : MESSAGE_BYTES;
    if (operation->pattern == em_pattern_halving || operation->pattern == em_pattern_ring)
        slice *= (size_t)operation->group.size;
    return MPL_MIN(slice * (size_t)operation->slices, EM_SLOT_BYTES);
}

void em_operation_plan(em_operation *operation, em_grouping grouping, em_pattern *pattern,
                       const em_stage *stage, int root)
{
    const em_comm *comm = operation->comm;
    operation->pattern = pattern;
    operation->stage = stage;
    operation->slices = grouping == EM_SLICE_LEADERS ? comm->fewest_on_a_node : 1;
    operation->everyone_reduces = false;
    if (grouping == EM_ALL_RANKS) {
        operation->local_size = 1;
        operation->local_index = 0;
        operation->group = (em_group){comm->mpi->local_size, comm->mpi->rank, root, -1, 0};
    } else {
        operation->local_size = comm->local_size;
        operation->local_index = comm->local_index;
        operation->group = (em_group){comm->nodes, comm->node, -1, comm->local_index, 0};
    }
    if (root >= 0 && grouping != EM_ALL_RANKS) {
        em_group *group = &operation->group;
        group->root = em_comm_node_of(comm, root);
        while (comm->members[comm->node_start[group->root] + group->root_leader] != root)
            group->root_leader++;
        if (group->root == comm->node)
            group->slice =
                (group->slice + comm->local_size - group->root_leader) % comm->local_size;
    }
    /* Between nodes a single node has nothing to do, and nothing to protect. */
    if (operation->group.size == 1) {
        operation->stage = &em_stage_each_hop;
        operation->everyone_reduces = pattern == em_pattern_gather;
    }
    operation->piece_size =
        MPL_MAX(piece_bytes(operation) / MPL_MAX(operation->element.size, 1), 1);
}

void em_operation_commit(em_operation *operation, em_sequence *sequence)
{
    em_comm *comm = operation->comm;
    operation->call = sequence ? em_next_call(sequence) : 0;
    /* Persistent operations start in any order, so none may wait for another. */
    operation->series = sequence && !operation->is_persistent ? sequence->series : em_new_series();
    operation->pieces = operation->count <= operation->piece_size
                            ? operation->count != 0
                            : (operation->count - 1) / operation->piece_size + 1;
    operation->lane_count = (int)MPL_MIN(operation->pieces, EM_LANES);
    for (int i = 0; i < operation->lane_count; i++) {
        em_lane *lane = &operation->lanes[i];
        int tag = EM_FIRST_BLOCKING_TAG + (sequence ? i : EM_LANES + i);
        *lane = (em_lane){.operation = operation, .channel = {comm, tag, 0}};
        if (sequence == &comm->nonblocking)
            MPIR_Sched_next_tag(comm->mpi, &lane->channel.tag);
    }
}

void em_operation_start(em_operation *operation)
{
    operation->start++;
    operation->next_piece = 0;
    for (int i = 0; i < operation->lane_count; i++)
        operation->lanes[i].channel.error = MPI_SUCCESS;
}

/* Piece i goes in lane i % lane_count on every rank, which keeps each tag's messages in step. */
static void feed(em_operation *operation, em_lane *lane)
{
    size_t index = operation->next_piece;
    if (index == operation->pieces ||
        lane != &operation->lanes[index % (size_t)operation->lane_count])
        return;
    size_t first = index * operation->piece_size;
    lane->piece_index = operation->next_piece++;
    lane->piece = (em_range){first, MPL_MIN(operation->piece_size, operation->count - first)};
    lane->state = EM_GIVE;
    operation->busy_lanes++;
}

bool em_operation_advance(em_operation *operation, bool *moved)
{
    if (operation->stage->needs_secret && !operation->comm->secret_is_ready)
        return false;
    for (int i = 0; i < operation->lane_count; i++) {
        em_lane *lane = &operation->lanes[i];
        if (lane->state == EM_IDLE)
            feed(operation, lane);
        if (lane->state == EM_IDLE)
            continue;
        em_lane_advance(lane, moved);
        operation->busy_lanes -= lane->state == EM_IDLE;
    }
    return operation->busy_lanes == 0 && operation->next_piece == operation->pieces;
}

int em_operation_error(const em_operation *operation)
{
    for (int i = 0; i < operation->lane_count; i++) {
        if (operation->lanes[i].channel.error != MPI_SUCCESS)
            return operation->lanes[i].channel.error;
    }
    return MPI_SUCCESS;
}
