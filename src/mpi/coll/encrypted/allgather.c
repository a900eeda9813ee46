/* Allgather within one node: each rank hands its block to all the others in one parcel. Larger
 * blocks are left to MPICH, which copies them once, and so is the network, where it sends no more
 * than is needed. */
#include <mpidimpl.h>

#include "mpi/coll/encrypted/element.h"
#include "mpi/coll/encrypted/hooks.h"
#include "mpi/coll/encrypted/parcel.h"

#define LARGEST_BLOCK_BYTES ((size_t)64 << 10)

/* `count` elements from `first` onwards of a program's buffer. */
typedef struct {
    em_element element;
    const void *buffer;
    size_t first, count;
} block;

static int gather(em_comm *comm, const block *own, const em_element *element, size_t count,
                  void *all)
{
    size_t size = count * element->size;
    uint64_t call = em_next_call(&comm->blocking);
    em_channel channel = {comm, EM_FIRST_BLOCKING_TAG, MPI_SUCCESS};
    em_label label = {{comm->mpi->context_id, (uint32_t)call, 0, 0}};
    em_parcel parcel;
    while (!em_parcel_open(&parcel, (em_turn){comm->blocking.series, call, 0}, size))
        em_channel_progress(&channel);
    em_channel_check_size(&channel, own->count * own->element.size, size);
    if (channel.error == MPI_SUCCESS)
        em_element_pack(&own->element, own->buffer, own->first, own->count, parcel.data);
    em_parcel_send(&parcel, &channel, label, (em_readers){.count = comm->local_size});
    em_element_unpack(element, parcel.data, count, all, count * (size_t)comm->local_index);

    for (int i = 1; i < comm->local_size; i++) {
        int rank = (comm->local_index + i) % comm->local_size;
        em_delivery delivery = {0};
        while (!em_delivery_arrive(&delivery, &channel, rank, label, size, (em_range){0, size}))
            em_channel_progress(&channel);
        em_element_unpack(element, delivery.data, count, all, count * (size_t)rank);
        em_delivery_end(&delivery);
    }
    while (!em_parcel_close(&parcel, &channel))
        em_channel_progress(&channel);
    return channel.error;
}

int em_mpi_allgather(const void *sendbuf, MPI_Aint send_count, MPI_Datatype send_type,
                     void *recvbuf, MPI_Aint recv_count, MPI_Datatype recv_type, MPIR_Comm *comm,
                     MPIR_Errflag_t errflag)
{
    em_comm *state = em_comm_of(comm);
    em_element element = {0};
    if (state && state->nodes == 1 && recv_count > 0)
        em_element_init(&element, recv_type, MPI_OP_NULL);
    size_t count = (size_t)recv_count, size = count * element.size;
    if (size == 0 || size > LARGEST_BLOCK_BYTES)
        return MPIR_Allgather(sendbuf, send_count, send_type, recvbuf, recv_count, recv_type, comm,
                              errflag);
    block own = {element, recvbuf, count * (size_t)comm->rank, count};
    if (sendbuf != MPI_IN_PLACE) {
        own = (block){.buffer = sendbuf, .count = (size_t)send_count};
        em_element_init(&own.element, send_type, MPI_OP_NULL);
    }
    return gather(state, &own, &element, count, recvbuf);
}
