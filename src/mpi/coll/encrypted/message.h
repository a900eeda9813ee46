/* The engine's messages: bytes to or from a rank, on the collective context. Between nodes they go
 * through the sealed netmod like any other. */
#ifndef EM_COLL_MESSAGE_H
#define EM_COLL_MESSAGE_H

#include "mpi/coll/encrypted/comm.h"

/* Blocking operations follow each other, so they share tags: those of hcoll, which is not built. */
#define EM_FIRST_BLOCKING_TAG MPIR_FIRST_HCOLL_TAG

/* Between two ranks, what is sent on one channel arrives in order. An error travels with it. */
typedef struct {
    em_comm *comm;
    int tag;
    int error; /* an MPI error code, as when ranks are seen to disagree about a size */
} em_channel;

typedef struct {
    MPIR_Request *request; /* NULL when there is nothing to wait for */
    size_t size;
} em_message;

/* `byte` is MPI_BYTE or em_concealed_type(). A failure to start ends the job. */
em_message em_message_send(em_channel *channel, int rank, const void *data, size_t size,
                           MPI_Datatype byte);
em_message em_message_receive(em_channel *channel, int rank, void *data, size_t size);

bool em_message_is_done(em_channel *channel, em_message *message);

bool em_message_is_waiting(const em_channel *channel, int rank);

/* Drives MPI progress once, for a blocking call. An error is kept: the peers still need its steps.
 */
void em_channel_progress(em_channel *channel);

void em_channel_check_size(em_channel *channel, size_t actual, size_t expected);

#endif
