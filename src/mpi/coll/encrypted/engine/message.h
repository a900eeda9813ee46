/* The runtime's messages, counted. None of these waits. */
#ifndef EM_COLL_MESSAGE_H
#define EM_COLL_MESSAGE_H

#include "mpi/coll/encrypted/engine/comm.h"

/* From this size, a message takes longer than a sleep and a wake-up. */
#define EM_LONG_MESSAGE_BYTES ((size_t)64 << 10)

static inline bool em_is_remote(const em_comm *comm, int rank)
{
    return comm->node_of[rank] != comm->node;
}

/* For what the runtime has just sent to `rank`. `bytes` says what became of the payload. */
static inline em_coll_message em_count_sent(em_channel *channel, int rank, em_counter bytes,
                                            em_coll_message message)
{
    message.is_long = message.size >= EM_LONG_MESSAGE_BYTES;
    em_count_unfinished(channel->comm->process, &message, 1);
    if (em_is_remote(channel->comm, rank)) {
        em_count(channel->comm->process, EM_MESSAGES, 1);
        em_count(channel->comm->process, bytes, message.size);
    }
    return message;
}

static inline em_coll_message em_send(em_channel *channel, int rank, em_block data)
{
    return em_count_sent(channel, rank, EM_BYTES_SEALED, em_runtime_send(channel, rank, data));
}

static inline em_coll_message em_receive_as(em_channel *channel, int rank, em_block data,
                                            bool is_long)
{
    em_coll_message message = em_runtime_receive(channel, rank, data);
    message.is_opened = em_is_remote(channel->comm, rank);
    message.is_long = is_long;
    em_count_unfinished(channel->comm->process, &message, 1);
    return message;
}

static inline em_coll_message em_receive(em_channel *channel, int rank, em_block data)
{
    return em_receive_as(channel, rank, data, data.size >= EM_LONG_MESSAGE_BYTES);
}

/* For a message that may be much shorter than its room. */
static inline em_coll_message em_receive_up_to(em_channel *channel, int rank, em_block room)
{
    return em_receive_as(channel, rank, room, false);
}

static inline bool em_message_is_done(em_channel *channel, em_coll_message *message)
{
    if (!message->request)
        return true;
    if (!em_runtime_finish(channel, message))
        return false;
    message->request = NULL;
    em_count_unfinished(channel->comm->process, message, -1);
    if (message->is_opened)
        em_count(channel->comm->process, EM_BYTES_OPENED, message->size);
    return true;
}

#endif
