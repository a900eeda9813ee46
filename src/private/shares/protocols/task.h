/* Runs a protocol over a lane's elements, a cache-sized batch at a time.
 *
 * A protocol is a list of steps. Several batches are under way at once and take turns, so that one
 * computes while the others' messages travel. Every party takes the turns in the same order, which
 * keeps messages and keystreams in step with no tags. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_TASK_H
#define EM_PRIVATE_SHARES_PROTOCOLS_TASK_H

#include "private/shares/circuits/schedule.h"
#include "private/shares/link.h"
#include "private/shares/vector.h"

typedef struct em_share_task em_share_task;

typedef struct {
    const em_share_task *task;
    em_trio *trio;
    size_t first, count; /* among the lane's elements; `first` starts a block */
    unsigned step;
    unsigned round; /* the turns that this step has had */
    uint64_t *scratch;
} em_batch;

/* Returns true when it is done, or false to have another turn once the other parties have had this
 * one. It may receive only what was sent in the batch's earlier turns. */
typedef bool em_batch_step(em_batch *batch);

struct em_share_task {
    em_batch_step *steps[6]; /* up to a NULL */
    const em_share *a, *b, *c;
    em_share *result;
    const em_schedule *schedule;
    unsigned bits; /* to drop by truncation, or the parameter of a built-in circuit */
    void *details; /* a protocol's own */

    size_t batch_blocks;
    size_t scratch_words; /* for each block of a batch */
};

static inline em_pair em_batch_pair(const em_batch *batch, const em_share *vector)
{
    return em_pair_at(vector->words, em_shape_words(&vector->shape, batch->first));
}

static inline size_t em_batch_words(const em_batch *batch, const em_share *vector)
{
    return em_shape_words(&vector->shape, batch->count);
}

/* For a task that sends each of a vector's words: batches that make one message. */
static inline size_t em_blocks_in_a_message(const em_shape *shape)
{
    return shape->width < EM_TRIO_WORDS ? EM_TRIO_WORDS / shape->width : 1;
}

/* For a party that may receive nothing, and so could queue up a whole vector: waits until the
 * others have all but the last few batches' messages, each of `words`. */
void em_batch_pace(const em_batch *batch, size_t words);

/* Stops early if the call fails. */
void em_share_task_run(em_trio *trio, const em_share_task *task, size_t elements);

#endif
