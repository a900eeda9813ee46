/* A transfer hands data from one rank to some of its neighbours. It goes through a slot, or is
 * diverted to messages if there is none or if waiting for one could deadlock. Readers need not know
 * which. Ranks are given by their local index. Nothing here waits. */
#ifndef EM_COLL_TRANSFER_H
#define EM_COLL_TRANSFER_H

#include "mpi/coll/encrypted/engine/message.h"
#include "mpi/coll/encrypted/patterns/pattern.h"

/* The sender's end. */
typedef struct {
    char *data; /* NULL while closed */
    size_t size;
    int slot;
    int message_count;
    em_coll_message *messages;
} em_outgoing;

/* Gets `size` bytes to fill, or leaves the transfer closed: try again. */
void em_outgoing_open(em_outgoing *transfer, em_process *process, em_turn turn, em_label label,
                      size_t size);

typedef struct {
    em_neighbours neighbours; /* the sender is skipped */
    /* If set, gives the bytes that the reader with that index among them takes. */
    em_range (*part)(const void *context, int index);
    const void *context;
} em_readers;

/* The sender may go on reading the data until it closes the transfer. */
void em_outgoing_send(em_outgoing *transfer, em_channel *channel, em_label label,
                      const em_readers *readers);

/* For an open transfer. False if it must be tried again. */
bool em_outgoing_close(em_outgoing *transfer, em_channel *channel);

/* The reader's end. */
typedef struct {
    const char *data; /* NULL before the transfer has been found */
    int owner, slot;  /* `slot` is negative if the transfer was diverted */
    em_coll_message message;
} em_incoming;

/* True once `data` points at the bytes `part` of a transfer of `size`. */
bool em_incoming_arrive(em_incoming *transfer, em_channel *channel, int sender, em_label label,
                        size_t size, em_range part);

/* Gives back the data of a transfer that has arrived, if there is one. */
void em_incoming_end(em_incoming *transfer, const em_process *process);

#endif
