/* The runtime's messages, counted. None of these waits. */
#ifndef EM_COLL_MESSAGE_H
#define EM_COLL_MESSAGE_H

#include "mpi/coll/encrypted/engine/comm.h"

static inline bool em_is_remote(const em_comm *comm, int rank)
{
    return comm->node_of[rank] != comm->node;
}

/* For what the runtime has just sent to `rank`. `bytes` says what became of the payload. */
static inline em_message em_count_sent(em_channel *channel, int rank, em_counter bytes,
                                       em_message message)
{
    em_count_unfinished(channel->comm->process, 1);
    if (em_is_remote(channel->comm, rank)) {
        em_count(channel->comm->process, EM_MESSAGES, 1);
        em_count(channel->comm->process, bytes, message.size);
    }
    return message;
}

static inline em_message em_send(em_channel *channel, int rank, em_block data)
{
    return em_count_sent(channel, rank, EM_BYTES_SEALED, em_runtime_send(channel, rank, data));
}

static inline em_message em_receive(em_channel *channel, int rank, em_block data)
{
    em_message message = em_runtime_receive(channel, rank, data);
    message.is_opened = em_is_remote(channel->comm, rank);
    em_count_unfinished(channel->comm->process, 1);
    return message;
}

static inline bool em_message_is_done(em_channel *channel, em_message *message)
{
    if (!message->request)
        return true;
    if (!em_runtime_finish(channel, message))
        return false;
    message->request = NULL;
    em_count_unfinished(channel->comm->process, -1);
    if (message->is_opened)
        em_count(channel->comm->process, EM_BYTES_OPENED, message->size);
    return true;
}

#endif
