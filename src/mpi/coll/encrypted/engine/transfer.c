#include "mpi/coll/encrypted/engine/transfer.h"

#include "mpi/coll/encrypted/engine/scratch.h"

void em_outgoing_open(em_outgoing *transfer, em_process *process, em_turn turn, em_label label,
                      size_t size)
{
    em_slots *slots = &process->slots;
    int slot = EM_SLOTS_FULL;
    if (slots->memory) {
        em_lock(&process->claim_mutex);
        slot = em_slots_claim(slots, turn, label, size);
        em_unlock(&process->claim_mutex);
    }
    if (slot == EM_SLOTS_WAIT)
        return;
    char *data = slot >= 0 ? em_slots_data(slots, slots->me, slot) : em_scratch_take(size);
    *transfer = (em_outgoing){.data = data, .size = size, .slot = slot};
}

static void divert(em_outgoing *transfer, em_channel *channel, const em_readers *readers)
{
    const em_comm *comm = channel->comm;
    const em_slots *slots = &comm->process->slots;
    transfer->messages =
        em_scratch_take((size_t)readers->neighbours.count * sizeof(em_coll_message));
    for (int i = 0; i < readers->neighbours.count; i++) {
        int reader = em_neighbour_at(comm, readers->neighbours, i);
        if (reader == comm->local_index)
            continue;
        em_range part =
            readers->part ? readers->part(readers->context, i) : (em_range){0, transfer->size};
        transfer->messages[transfer->message_count++] = em_send(
            channel, comm->local_ranks[reader], em_bytes(transfer->data + part.first, part.count));
    }
    if (slots->memory)
        em_slots_divert(slots, slots->me, transfer->message_count);
    em_count(comm->process, EM_DIVERTED_TRANSFERS, 1);
}

void em_outgoing_send(em_outgoing *transfer, em_channel *channel, em_label label,
                      const em_readers *readers)
{
    const em_comm *comm = channel->comm;
    if (transfer->slot < 0) {
        divert(transfer, channel, readers);
        return;
    }
    int owners[readers->neighbours.count];
    for (int i = 0; i < readers->neighbours.count; i++)
        owners[i] = comm->slot_owners[em_neighbour_at(comm, readers->neighbours, i)];
    /* No reader expects a size of 0, so that passes an error on to them. */
    em_slots_publish(&comm->process->slots, transfer->slot, label,
                     channel->error ? 0 : transfer->size, owners, readers->neighbours.count);
}

bool em_outgoing_close(em_outgoing *transfer, em_channel *channel)
{
    em_process *process = channel->comm->process;
    for (; transfer->message_count > 0; transfer->message_count--) {
        if (!em_message_is_done(channel, &transfer->messages[transfer->message_count - 1]))
            return false;
    }
    if (transfer->slot >= 0) {
        em_lock(&process->claim_mutex);
        em_slots_leave(&process->slots, transfer->slot);
        em_unlock(&process->claim_mutex);
    } else {
        em_scratch_return(transfer->messages);
        em_scratch_return(transfer->data);
    }
    transfer->data = NULL;
    return true;
}

/* Returns false if the transfer has not been sent yet, and otherwise sets `slot`. */
static bool locate(em_incoming *transfer, em_channel *channel, int sender, em_label label,
                   size_t size)
{
    const em_comm *comm = channel->comm;
    const em_slots *slots = &comm->process->slots;
    transfer->slot = -1;
    if (!slots->memory)
        return true;
    transfer->owner = comm->slot_owners[sender];
    /* Messages first. One that is waiting is this transfer unless it is a later one, and in that
     * case this one was in its slot before that message was sent. */
    bool has_message = em_slots_has_diverted(slots, transfer->owner) &&
                       em_runtime_probe(channel, comm->local_ranks[sender]);
    uint64_t sent_size;
    transfer->slot = em_slots_find(slots, transfer->owner, label, &sent_size);
    if (transfer->slot >= 0)
        em_channel_check_size(channel, sent_size, size);
    else if (has_message)
        em_slots_divert(slots, transfer->owner, -1);
    return transfer->slot >= 0 || has_message;
}

bool em_incoming_arrive(em_incoming *transfer, em_channel *channel, int sender, em_label label,
                        size_t size, em_range part)
{
    const em_comm *comm = channel->comm;
    if (!transfer->data) {
        if (!locate(transfer, channel, sender, label, size))
            return false;
        if (transfer->slot >= 0) {
            const char *all = em_slots_data(&comm->process->slots, transfer->owner, transfer->slot);
            transfer->data = all + part.first;
            return true;
        }
        char *scratch = em_scratch_take(part.count);
        transfer->data = scratch;
        transfer->message =
            em_receive(channel, comm->local_ranks[sender], em_bytes(scratch, part.count));
    }
    return em_message_is_done(channel, &transfer->message);
}

void em_incoming_end(em_incoming *transfer, const em_process *process)
{
    if (transfer->data && transfer->slot < 0)
        em_scratch_return((char *)transfer->data);
    else if (transfer->data)
        em_slots_finish_reading(&process->slots, transfer->owner, transfer->slot);
    transfer->data = NULL;
}
