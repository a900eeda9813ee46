/* The one wait at finalize. A program may leave MPI to finish freed requests and buffered sends,
 * and may leave messages that no receive will ever match. So the wait is not for requests, but
 * until every rank has arrived and no message is on its way anywhere in the job. Other jobs
 * end when they will, so their messages are not counted, and they are left afterwards. */
#ifndef EM_SEALED_DRAIN_H
#define EM_SEALED_DRAIN_H

#include <stdint.h>

struct MPIR_Comm;

typedef struct {
    uint64_t sent, received;
} em_message_counts;

/* MPICH's messages within the job. The netmod counts them under the transport's lock. */
extern em_message_counts em_network_messages;

/* Finalize is about to release MPI_COMM_SELF or MPI_COMM_WORLD, which sessions have too. For the
 * world it is collective. */
void em_drain_before_release(struct MPIR_Comm *comm);

#endif
