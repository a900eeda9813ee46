#include "mpi/coll/encrypted/parcel.h"

#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/lock.h"
#include "mpi/coll/encrypted/scratch.h"
#include "mpid/sealed/sealed.h"
#include "shm/segment.h"

static em_board board; /* without memory if there is none */
static pthread_mutex_t claim_mutex = PTHREAD_MUTEX_INITIALIZER;

/* MPICH's shared-memory collectives would set up segments of their own for this. */
static int node_maximum(MPIR_Comm *node, int *value)
{
    return MPIR_Allreduce_intra_recursive_doubling(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MAX, node,
                                                   MPIR_ERR_NONE);
}

/* A rank's slots go in the memory nearest its cores. One that is not bound has no such memory. */
static void place_own_slots(void)
{
    MPIR_hwtopo_gid_t memory = MPIR_hwtopo_get_obj_by_type(MPIR_HWTOPO_TYPE__DDR);
    if (memory != MPIR_HWTOPO_GID_ROOT)
        MPIR_hwtopo_mem_bind(em_board_area(&board, board.me), board.area_bytes, memory);
}

int em_parcels_join(MPIR_Comm *world)
{
    MPIR_Comm *node = world->node_comm;
    if (!node)
        return MPI_SUCCESS;
    size_t size = em_board_init(&board, node->local_size, node->rank);
    em_segment_name name = {.id = -1};
    if (node->rank == 0)
        board.memory = em_segment_create(size, &name);
    int mpi_errno = MPIR_Bcast_intra_binomial(&name, sizeof name, MPI_BYTE, 0, node, MPIR_ERR_NONE);
    if (node->rank != 0)
        board.memory = em_segment_attach(&name, size);
    int has_failed = !board.memory;
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = node_maximum(node, &has_failed);
    if (!has_failed) {
        place_own_slots();
        return mpi_errno;
    }
    em_parcels_finalize();
    if (node->rank == 0)
        em_report_count("shared memory", "hosts that refused a System V segment", 1);
    return mpi_errno;
}

void em_parcels_finalize(void)
{
    if (board.memory)
        em_segment_detach(board.memory);
    board.memory = NULL;
}

const em_board *em_parcels_board(void)
{
    return board.memory ? &board : NULL;
}

bool em_parcel_open(em_parcel *parcel, em_turn turn, size_t size)
{
    int slot = EM_BOARD_FULL;
    if (board.memory && size <= EM_SLOT_BYTES) {
        em_lock(&claim_mutex);
        slot = em_board_claim(&board, turn);
        em_unlock(&claim_mutex);
    }
    if (slot == EM_BOARD_WAIT)
        return false;
    char *data = slot >= 0 ? em_board_data(&board, board.me, slot) : em_scratch_take(size);
    *parcel = (em_parcel){.data = data, .size = size, .slot = slot};
    return true;
}

static int reader_at(const em_comm *comm, const em_readers *readers, int index)
{
    int reader = readers->first + index;
    return reader < comm->local_size ? reader : reader - comm->local_size;
}

static void send_messages(em_parcel *parcel, em_channel *channel, const em_readers *readers)
{
    const em_comm *comm = channel->comm;
    parcel->messages = em_scratch_take((size_t)readers->count * sizeof(em_message));
    for (int i = 0; i < readers->count; i++) {
        int reader = reader_at(comm, readers, i);
        if (reader == comm->local_index)
            continue;
        size_t start = readers->cut ? readers->cut(readers->context, i) : 0;
        size_t end = readers->cut ? readers->cut(readers->context, i + 1) : parcel->size;
        parcel->messages[parcel->message_count++] = em_message_send(
            channel, comm->local_ranks[reader], parcel->data + start, end - start, MPI_BYTE);
    }
    if (board.memory)
        em_board_divert(&board, board.me, parcel->message_count);
    em_count(EM_DIVERTED_PARCELS, 1);
}

void em_parcel_send(em_parcel *parcel, em_channel *channel, em_label label, em_readers readers)
{
    if (parcel->slot < 0) {
        send_messages(parcel, channel, &readers);
        return;
    }
    int places[readers.count];
    for (int i = 0; i < readers.count; i++)
        places[i] = channel->comm->board_places[reader_at(channel->comm, &readers, i)];
    /* The note is the size, and 0 makes readers share in an error. */
    size_t note = channel->error == MPI_SUCCESS ? parcel->size : 0;
    em_board_publish(&board, parcel->slot, label, note, places, readers.count);
}

bool em_parcel_close(em_parcel *parcel, em_channel *channel)
{
    if (!parcel->data)
        return true;
    for (; parcel->message_count > 0; parcel->message_count--) {
        if (!em_message_is_done(channel, &parcel->messages[parcel->message_count - 1]))
            return false;
    }
    if (parcel->slot >= 0) {
        em_lock(&claim_mutex);
        em_board_leave(&board, parcel->slot);
        em_unlock(&claim_mutex);
    } else {
        em_scratch_return(parcel->messages);
        em_scratch_return(parcel->data);
    }
    parcel->data = NULL;
    return true;
}

/* Returns false if the parcel is not to be had yet. Otherwise `slot` says where it is, or is -1. */
static bool locate(em_delivery *delivery, em_channel *channel, int sender, em_label label,
                   size_t size)
{
    delivery->slot = -1;
    if (!board.memory)
        return true;
    delivery->owner = channel->comm->board_places[sender];
    /* Messages first. One that is waiting is this parcel unless it is a later one, and in that
     * case this one was on the board before it was sent. */
    bool has_message = em_board_has_diverted(&board, delivery->owner) &&
                       em_message_is_waiting(channel, channel->comm->local_ranks[sender]);
    uint64_t sent_size;
    delivery->slot = em_board_find(&board, delivery->owner, label, &sent_size);
    if (delivery->slot >= 0)
        em_channel_check_size(channel, sent_size, size);
    else if (has_message)
        em_board_divert(&board, delivery->owner, -1);
    return delivery->slot >= 0 || has_message;
}

bool em_delivery_arrive(em_delivery *delivery, em_channel *channel, int sender, em_label label,
                        size_t size, em_range part)
{
    if (!delivery->data) {
        if (!locate(delivery, channel, sender, label, size))
            return false;
        if (delivery->slot >= 0) {
            delivery->data =
                (char *)em_board_data(&board, delivery->owner, delivery->slot) + part.first;
            return true;
        }
        delivery->data = delivery->scratch = em_scratch_take(part.count);
        delivery->message = em_message_receive(channel, channel->comm->local_ranks[sender],
                                               delivery->scratch, part.count);
    }
    return em_message_is_done(channel, &delivery->message);
}

void em_delivery_end(em_delivery *delivery)
{
    if (delivery->scratch)
        em_scratch_return(delivery->scratch);
    else if (delivery->data)
        em_board_finish_reading(&board, delivery->owner, delivery->slot);
    *delivery = (em_delivery){0};
}
