/* A parcel is data that one rank hands to others on its node. It goes through a slot of the board,
 * or by messages if waiting for one could deadlock. Readers need not know which. Ranks are given by
 * their local index in the communicator. */
#ifndef EM_COLL_PARCEL_H
#define EM_COLL_PARCEL_H

#include "mpi/coll/encrypted/message.h"
#include "mpi/coll/encrypted/patterns/pattern.h"
#include "shm/board.h"

/* Sets up the board. Collective. If the system refuses shared memory, all parcels are messages. */
int em_parcels_join(MPIR_Comm *world);
void em_parcels_finalize(void);

/* NULL if there is none. */
const em_board *em_parcels_board(void);

typedef struct {
    char *data; /* NULL while closed */
    size_t size;
    int slot;
    em_message *messages;
    int message_count;
} em_parcel;

/* Gets `size` bytes to fill, or returns false: try again. */
bool em_parcel_open(em_parcel *parcel, em_turn turn, size_t size);

typedef struct {
    int first, count; /* consecutive, wrapping round; the sender is skipped */
    /* If set, reader i of those takes only bytes cut(i) up to cut(i + 1). */
    size_t (*cut)(const void *context, int index);
    const void *context;
} em_readers;

/* The sender may go on reading the data until it closes the parcel. */
void em_parcel_send(em_parcel *parcel, em_channel *channel, em_label label, em_readers readers);

/* False if it must be tried again. A closed parcel may be closed. */
bool em_parcel_close(em_parcel *parcel, em_channel *channel);

/* The reader's end. It starts zeroed. */
typedef struct {
    const char *data;
    int owner, slot;
    char *scratch;
    em_message message;
} em_delivery;

/* True once `data` points at the bytes `part` of a parcel of `size`. */
bool em_delivery_arrive(em_delivery *delivery, em_channel *channel, int sender, em_label label,
                        size_t size, em_range part);

/* Gives the data back and zeroes the delivery. One that is zeroed may be ended. */
void em_delivery_end(em_delivery *delivery);

#endif
