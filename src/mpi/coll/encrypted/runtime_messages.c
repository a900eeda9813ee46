/* The blocks and messages of engine/runtime.h, on the collective context of MPICH's communicators.
 */

/* GCC cannot see that MPICH's inline progress has only one interface to poll. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#include "mpi/coll/encrypted/engine/runtime.h"

#include "mpi/coll/encrypted/engine/comm.h"
#include "mpi/coll/encrypted/require.h"
#include "mpid/fixes/walk.h"
#include "mpid/sealed/send.h"
#include "net/message.h"

/* The engine's tags count from hcoll's first, since hcoll is not built. */
#define TAG_ORIGIN MPIR_FIRST_HCOLL_TAG

#define MOST_BYTES_AHEAD (1 << 20)
#define ENVELOPE_BYTES 128 /* about what an unmatched message costs beside its payload */

_Static_assert(TAG_ORIGIN + EM_FIXED_TAGS <= MPIR_FIRST_NBC_TAG, "too few tags");

const int *const em_runtime_is_threaded = &MPIR_ThreadInfo.isThreaded;

int em_runtime_new_tag(const em_comm *comm)
{
    int tag;
    em_require(MPIR_Sched_next_tag(comm->mpi, &tag), "get a tag");
    return tag - TAG_ORIGIN;
}

static em_error_flag flag_of(const em_channel *channel)
{
    return channel->error == MPI_SUCCESS ? EM_ERROR_FLAG_NONE : EM_ERROR_FLAG_OTHER;
}

static MPI_Datatype type_of(em_block block)
{
    return em_is_packed(block) ? MPI_BYTE : block.type;
}

static MPI_Aint count_of(em_block block)
{
    if (em_is_packed(block))
        return (MPI_Aint)block.size;
    em_element element;
    em_runtime_describe(&element, block.type, EM_NO_HANDLE);
    return (MPI_Aint)(block.size / element.size);
}

em_walk *em_runtime_walk(em_block block)
{
    return em_walk_begin(block.address, count_of(block), block.type);
}

void em_runtime_walk_pack(em_walk *walk, void *packed, size_t size)
{
    em_walk_pack(walk, packed, size);
}

void em_runtime_walk_unpack(em_walk *walk, const void *packed, size_t size)
{
    em_walk_unpack(walk, packed, size);
}

void em_runtime_walk_end(em_walk *walk)
{
    em_walk_end(walk);
}

/* A short message needs no credit, so a root could fill a late rank's memory with those of calls
 * that it has yet to make. One now and then therefore waits to be received. */
static bool must_be_received(const em_comm *comm, int rank, size_t size)
{
    if (size > EM_FREE_EAGER_BYTES)
        return false;
    atomic_int *ahead = &comm->bytes_ahead[rank];
    int bytes = atomic_load_explicit(ahead, memory_order_relaxed) + (int)size + ENVELOPE_BYTES;
    atomic_store_explicit(ahead, bytes < MOST_BYTES_AHEAD ? bytes : 0, memory_order_relaxed);
    return bytes >= MOST_BYTES_AHEAD;
}

em_coll_message em_runtime_send(em_channel *channel, int rank, em_block data)
{
    MPIR_Request *request;
    bool is_synchronous = must_be_received(channel->comm, rank, data.size);
    em_require((is_synchronous ? MPIC_Issend : MPIC_Isend)(
                   data.address, count_of(data), type_of(data), rank, TAG_ORIGIN + channel->tag,
                   channel->comm->mpi, &request, flag_of(channel)),
               "send");
    return (em_coll_message){.request = request, .size = data.size};
}

em_coll_message em_runtime_send_concealed(em_channel *channel, int rank, const em_concealed *data,
                                          size_t size)
{
    MPIR_Request *request;
    em_require(em_send_concealed(data, size, rank, TAG_ORIGIN + channel->tag, channel->comm->mpi,
                                 flag_of(channel), &request),
               "send");
    return (em_coll_message){.request = request, .size = size};
}

em_coll_message em_runtime_receive(em_channel *channel, int rank, em_block data)
{
    MPIR_Request *request;
    em_require(MPIC_Irecv(data.address, count_of(data), type_of(data), rank,
                          TAG_ORIGIN + channel->tag, channel->comm->mpi, &request),
               "receive");
    return (em_coll_message){.request = request, .size = data.size};
}

bool em_runtime_finish(em_channel *channel, em_coll_message *message)
{
    MPIR_Request *request = message->request;
    if (!MPIR_Request_is_complete(request))
        return false;
    if (request->kind == MPIR_REQUEST_KIND__RECV) {
        if (channel->error == MPI_SUCCESS)
            channel->error = MPIR_Process_status(&request->status);
        size_t size = (size_t)MPIR_STATUS_GET_COUNT(request->status);
        em_channel_check_size(channel, size, message->size);
        message->size = size;
    }
    MPIR_Request_free(request);
    return true;
}

bool em_runtime_probe(const em_channel *channel, int rank)
{
    int attributes = 0, found;
    MPI_Status status;
    MPIR_PT2PT_ATTR_SET_CONTEXT_OFFSET(attributes, MPIR_CONTEXT_COLL_OFFSET);
    em_require(MPID_Iprobe(rank, TAG_ORIGIN + channel->tag, channel->comm->mpi, attributes, &found,
                           &status),
               "probe for a message");
    return found;
}

int em_runtime_size_error(size_t actual, size_t expected)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                actual > expected ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER,
                                "**collective_size_mismatch", "**collective_size_mismatch %d %d",
                                (int)actual, (int)expected);
}

int em_runtime_error(const char *text)
{
    return em_mpi_error(MPI_ERR_OTHER, text);
}
