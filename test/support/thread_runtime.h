/* The collective engine's runtime without MPI: ranks are threads, and datatypes are rows of a
 * table. Include it in one file of a program. */
#ifndef EM_TEST_THREAD_RUNTIME_H
#define EM_TEST_THREAD_RUNTIME_H

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "check.h"
#include "job/abort.h"
#include "job/cipher.h"
#include "job/secret.h"
#include "mpi/coll/encrypted/engine/block.h"
#include "mpi/coll/encrypted/engine/comm.h"

void em_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(arguments);
    abort();
}

void em_out_of_memory(void)
{
    abort();
}

void *em_alloc(size_t size)
{
    void *memory = malloc(size);
    CHECK(memory != NULL);
    return memory;
}

void em_derive_from_job_secret(uint8_t salt_then_key[EM_KEY_BYTES])
{
    salt_then_key[0] ^= 1;
}

em_aead_type em_job_cipher(void)
{
    return EM_AES_256_GCM;
}

const int *const em_runtime_is_threaded = &(const int){1};

/* Every type is made of 32-bit words. Word w of element e is at first + e * extent + w * step. */
typedef struct {
    int words, first, step, extent;
} word_type;

enum { WORD = 1, TRIPLE, SPACED, BACKWARDS, SPREAD_TRIPLE, PAIR, EMPTY };
enum { SUM = 1, USER_SUM, USER_ORDERED };

static const word_type word_types[] = {
    [WORD] = {1, 0, 1, 1},        [TRIPLE] = {3, 0, 1, 3},        [SPACED] = {1, 0, 1, 2},
    [BACKWARDS] = {1, -5, 1, -3}, [SPREAD_TRIPLE] = {3, 7, 2, 6}, [PAIR] = {2, 0, 1, 2},
    [EMPTY] = {0, 0, 1, 0},
};

static inline ptrdiff_t word_place(em_handle type, size_t index)
{
    word_type it = word_types[type];
    return it.first + (ptrdiff_t)index / it.words * it.extent +
           (ptrdiff_t)index % it.words * it.step;
}

static inline uint32_t *word_at(const void *address, em_handle type, size_t index)
{
    return (uint32_t *)((uintptr_t)address + (uintptr_t)word_place(type, index) * 4);
}

/* USER_ORDERED composes the maps x -> ax + b whose a and b are a word's halves. */
static inline uint32_t word_op(em_handle op, uint32_t left, uint32_t right)
{
    if (op != USER_ORDERED)
        return left + right;
    uint32_t a = right >> 16 | 1;
    return a * (left >> 16 | 1) << 16 | ((a * left + right) & 0xffff);
}

void em_runtime_describe(em_element *element, em_handle type, em_handle op)
{
    static const em_op ops[] = {EM_OP_NONE, EM_OP_SUM, EM_OP_USER_COMMUTATIVE,
                                EM_OP_USER_NON_COMMUTATIVE};
    word_type it = word_types[type];
    *element = (em_element){.size = 4 * (size_t)it.words,
                            .is_dense = it.first == 0 && it.extent == it.words,
                            .op = ops[op],
                            .type_class = type == WORD ? EM_UNSIGNED : EM_OTHER_TYPE,
                            .type_handle = type,
                            .op_handle = op,
                            .extent = 4 * it.extent,
                            .true_lower_bound = 4 * it.first,
                            .true_extent = 4 * ((it.words - 1) * it.step + 1)};
    element->kernel = em_kernel_find(element->op, element->type_class, element->size);
}

void em_runtime_pack(const em_element *element, const void *address, size_t count, void *packed)
{
    for (size_t i = 0; i < count * element->size / 4; i++)
        ((uint32_t *)packed)[i] = *word_at(address, element->type_handle, i);
}

void em_runtime_unpack(const em_element *element, const void *packed, size_t count, void *address)
{
    for (size_t i = 0; i < count * element->size / 4; i++)
        *word_at(address, element->type_handle, i) = ((const uint32_t *)packed)[i];
}

struct em_walk {
    em_block block;
    size_t offset;
};

static inline char *byte_at(em_block block, size_t offset)
{
    if (em_is_packed(block))
        return (char *)block.address + offset;
    return (char *)word_at(block.address, block.type, offset / 4) + offset % 4;
}

em_walk *em_runtime_walk(em_block block)
{
    em_walk *walk = em_alloc(sizeof *walk);
    *walk = (em_walk){block, 0};
    return walk;
}

void em_runtime_walk_pack(em_walk *walk, void *packed, size_t size)
{
    CHECK(walk->offset + size <= walk->block.size);
    for (size_t i = 0; i < size; i++)
        ((char *)packed)[i] = *byte_at(walk->block, walk->offset++);
}

void em_runtime_walk_unpack(em_walk *walk, const void *packed, size_t size)
{
    CHECK(walk->offset + size <= walk->block.size);
    for (size_t i = 0; i < size; i++)
        *byte_at(walk->block, walk->offset++) = ((const char *)packed)[i];
}

void em_runtime_walk_end(em_walk *walk)
{
    free(walk);
}

void em_runtime_combine(const em_element *element, const void *left, void *right, size_t count)
{
    for (size_t i = 0; i < count * element->size / 4; i++) {
        uint32_t *word = word_at(right, element->type_handle, i);
        *word = word_op(element->op_handle, *word_at(left, element->type_handle, i), *word);
    }
}

int64_t em_runtime_logical(bool value)
{
    return value;
}

enum { SIZE_ERROR = 1, OTHER_ERROR };

int em_runtime_size_error(size_t actual, size_t expected)
{
    CHECK(actual != expected);
    return SIZE_ERROR;
}

int em_runtime_error(const char *text)
{
    CHECK(text[0] != '\0');
    return OTHER_ERROR;
}

/* A communicator's `mpi` points at its count of tags. */
int em_runtime_new_tag(const em_comm *comm)
{
    return EM_FIXED_TAGS + (*(int *)comm->mpi)++;
}

/* A send completes only when it is received, and its buffer is read only then, so that the
 * sanitizers see one that is reused too soon. */
typedef struct posting {
    uint32_t context;
    int from, to, tag;
    bool is_send, has_error, is_done;
    em_block data;
    TAILQ_ENTRY(posting) link;
} posting;

static TAILQ_HEAD(, posting) unmatched = TAILQ_HEAD_INITIALIZER(unmatched);
static pthread_mutex_t postings_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic size_t concealed_bytes_sent;

static posting *find_match(const posting *wanted)
{
    for (posting *it = TAILQ_FIRST(&unmatched); it; it = TAILQ_NEXT(it, link)) {
        if (it->is_send != wanted->is_send && it->context == wanted->context &&
            it->from == wanted->from && it->to == wanted->to && it->tag == wanted->tag)
            return it;
    }
    return NULL;
}

static posting posting_on(const em_channel *channel, int rank, bool is_send)
{
    int me = channel->comm->rank;
    CHECK(rank != me && rank >= 0 && rank < channel->comm->size);
    return (posting){.context = channel->comm->context,
                     .from = is_send ? me : rank,
                     .to = is_send ? rank : me,
                     .tag = channel->tag,
                     .is_send = is_send,
                     .has_error = channel->error};
}

static em_coll_message post(em_channel *channel, int rank, bool is_send, em_block data)
{
    posting *own = em_alloc(sizeof *own);
    *own = posting_on(channel, rank, is_send);
    own->data = data;
    pthread_mutex_lock(&postings_mutex);
    posting *match = find_match(own);
    if (match) {
        TAILQ_REMOVE(&unmatched, match, link);
        posting *send = is_send ? own : match, *receive = is_send ? match : own;
        em_block fitting = send->data;
        fitting.size = MIN(fitting.size, receive->data.size);
        em_block_copy(fitting, receive->data);
        receive->data.size = send->data.size;
        receive->has_error = send->has_error;
        send->is_done = receive->is_done = true;
    } else {
        TAILQ_INSERT_TAIL(&unmatched, own, link);
    }
    pthread_mutex_unlock(&postings_mutex);
    return (em_coll_message){.request = own, .size = data.size};
}

em_coll_message em_runtime_send(em_channel *channel, int rank, em_block data)
{
    return post(channel, rank, true, data);
}

em_coll_message em_runtime_send_concealed(em_channel *channel, int rank, const em_concealed *data,
                                          size_t size)
{
    CHECK(channel->comm->node_of[rank] != channel->comm->node);
    concealed_bytes_sent += size;
    return post(channel, rank, true, em_bytes(em_concealed_bytes(data), size));
}

em_coll_message em_runtime_receive(em_channel *channel, int rank, em_block data)
{
    return post(channel, rank, false, data);
}

bool em_runtime_finish(em_channel *channel, em_coll_message *message)
{
    posting *own = message->request;
    pthread_mutex_lock(&postings_mutex);
    bool is_done = own->is_done;
    pthread_mutex_unlock(&postings_mutex);
    if (!is_done)
        return false;
    em_channel_check_size(channel, own->data.size, message->size);
    message->size = own->data.size;
    if (own->has_error && !channel->error)
        channel->error = OTHER_ERROR;
    free(own);
    return true;
}

bool em_runtime_probe(const em_channel *channel, int rank)
{
    posting wanted = posting_on(channel, rank, false);
    pthread_mutex_lock(&postings_mutex);
    bool is_waiting = find_match(&wanted) != NULL;
    pthread_mutex_unlock(&postings_mutex);
    return is_waiting;
}

#endif
