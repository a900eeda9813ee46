/* All that the engine asks of MPI: datatypes, operations and messages. runtime_*.c give it MPICH's,
 * and the unit tests give it their own. A failure in any of these ends the job, because the other
 * ranks are already waiting for this one. */
#ifndef EM_COLL_RUNTIME_H
#define EM_COLL_RUNTIME_H

#include <stdint.h>

#include "mpi/coll/encrypted/engine/arguments.h"
#include "mpi/coll/encrypted/engine/kernel.h"
#include "net/concealed.h"

/* Points at a value that is not zero while several threads may call MPI. */
extern const int *const em_runtime_is_threaded;

/* One item of a datatype, with the operation that combines two of them. */
typedef struct {
    size_t size;   /* when packed */
    bool is_dense; /* an array of them is already packed */
    em_op op;
    em_type_class type_class;
    em_kernel *kernel; /* NULL if only the runtime can combine them */
    em_handle type_handle, op_handle;
    ptrdiff_t extent, true_lower_bound, true_extent;
} em_element;

/* `op` may be EM_NO_HANDLE. */
void em_runtime_describe(em_element *element, em_handle type, em_handle op);

/* Between `count` elements in the program's layout at `address`, and packed ones. */
void em_runtime_pack(const em_element *element, const void *address, size_t count, void *packed);
void em_runtime_unpack(const em_element *element, const void *packed, size_t count, void *address);

/* right = left op right, for elements in the program's layout. */
void em_runtime_combine(const em_element *element, const void *left, void *right, size_t count);

/* How the Fortran compiler stores a logical. */
int64_t em_runtime_logical(bool value);

/* Between two ranks, what is sent on one channel arrives in order. */
typedef struct {
    const struct em_comm *comm;
    int tag;
    /* The first MPI error seen, as when ranks disagree about a size. Later messages carry it. */
    int error;
} em_channel;

/* Tags below this are the engine's to assign. */
#define EM_FIXED_TAGS 8

/* Another tag, which is the same on all ranks if they ask in the same order. */
int em_runtime_new_tag(const struct em_comm *comm);

typedef struct {
    void *request; /* NULL when there is nothing to wait for */
    size_t size;
} em_message;

/* None of these waits. Between nodes a message is sealed, or if concealed, only authenticated. */
em_message em_runtime_send(em_channel *channel, int rank, const void *data, size_t size);
em_message em_runtime_send_concealed(em_channel *channel, int rank, const em_concealed *data,
                                     size_t size);
em_message em_runtime_receive(em_channel *channel, int rank, void *data, size_t size);

/* If the request is complete, releases it, sets the channel's error if need be, and returns true.
 */
bool em_runtime_finish(em_channel *channel, const em_message *message);

/* True if a message from `rank` has arrived and no receive has been posted for it. */
bool em_runtime_probe(const em_channel *channel, int rank);

/* MPI error codes. */
int em_runtime_size_error(size_t actual, size_t expected);
int em_runtime_error(const char *text);

static inline bool em_message_is_done(em_channel *channel, em_message *message)
{
    if (message->request && !em_runtime_finish(channel, message))
        return false;
    message->request = NULL;
    return true;
}

static inline void em_channel_check_size(em_channel *channel, size_t actual, size_t expected)
{
    if (actual != expected && !channel->error)
        channel->error = em_runtime_size_error(actual, expected);
}

#endif
