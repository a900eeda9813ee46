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

/* `size` packed bytes, which lie at `address` as `type` says, or as they are if there is no type.
 */
typedef struct {
    void *address;
    size_t size;
    em_handle type;
} em_block;

static inline em_block em_bytes(const void *address, size_t size)
{
    return (em_block){(void *)address, size, EM_NO_HANDLE};
}

static inline bool em_is_packed(em_block block)
{
    return block.type == EM_NO_HANDLE;
}

/* Packs, or else unpacks, a block that has a type: in order, and in parts of any size. */
typedef struct em_walk em_walk;
em_walk *em_runtime_walk(em_block block);
void em_runtime_walk_pack(em_walk *walk, void *packed, size_t size);
void em_runtime_walk_unpack(em_walk *walk, const void *packed, size_t size);
void em_runtime_walk_end(em_walk *walk);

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
    bool takes_shorter; /* it is no error to get fewer bytes than there is room for, but some */
} em_channel;

/* Tags below this are the engine's to assign. */
#define EM_FIXED_TAGS 8

/* Another tag, which is the same on all ranks if they ask in the same order. */
int em_runtime_new_tag(const struct em_comm *comm);

typedef struct {
    void *request;           /* NULL when there is nothing to wait for */
    size_t size;             /* once a receive is done, what it got */
    bool is_opened, is_long; /* for message.h */
} em_coll_message;

/* None of these waits. Between nodes a message is sealed, or if concealed, only authenticated. */
em_coll_message em_runtime_send(em_channel *channel, int rank, em_block data);
em_coll_message em_runtime_send_concealed(em_channel *channel, int rank, const em_concealed *data,
                                          size_t size);
em_coll_message em_runtime_receive(em_channel *channel, int rank, em_block data);

/* If the request is complete, releases it, sets the channel's error if need be, and returns true.
 */
bool em_runtime_finish(em_channel *channel, em_coll_message *message);

/* True if a message from `rank` has arrived and no receive has been posted for it. */
bool em_runtime_probe(const em_channel *channel, int rank);

/* MPI error codes. */
int em_runtime_size_error(size_t actual, size_t expected);
int em_runtime_error(const char *text);

static inline void em_channel_check_size(em_channel *channel, size_t actual, size_t expected)
{
    bool fits = actual == expected || (channel->takes_shorter && actual > 0 && actual < expected);
    if (!fits && !channel->error)
        channel->error = em_runtime_size_error(actual, expected);
}

#endif
