/* A pipeline takes one piece at a time through the phases of a plan. */
#ifndef EM_COLL_PIPELINE_H
#define EM_COLL_PIPELINE_H

#include <sys/param.h>

#include "mpi/coll/encrypted/engine/plan.h"
#include "mpi/coll/encrypted/engine/transfer.h"

/* What all pieces of one run have in common. */
typedef struct {
    const em_plan *plan;
    const em_buffer *output; /* the plan's, or its packed copy */
    size_t unit, piece_size;
    /* With the communicator, these name the run, alike on all ranks. `start` counts the runs of a
     * persistent request. */
    uint64_t call, start;
    em_turn turn; /* of the first piece */

    size_t pieces_past[EM_MOST_PHASES]; /* for the ordered phases */
    em_walk **walks;                    /* NULL until one is needed */
    char *carried[2];                   /* scratch that one piece leaves for a later one */
} em_run_state;

#define EM_PIPELINE_BUFFERS 4

typedef struct em_pipeline {
    em_run_state *run;
    em_channel channel;

    const em_phase *phase; /* NULL between pieces */
    size_t piece;          /* its index */
    int cursor;            /* 0 when a phase begins; for it to count neighbours, rounds or slices */
    void *state;           /* NULL when a piece begins; for its phases or its protection */

    /* On a leader. An empty slice has no result. */
    em_range slice;     /* in the whole input */
    const char *result; /* the slice as it stands: some rank's input until `target` is written */
    char *target;

    /* This rank's piece of input, if it has been packed. */
    const char *packed;

    /* A piece ends only once these are closed and done. */
    em_outgoing shared_input, shared_result;
    em_coll_message sent, received;

    em_incoming first, latest;
    int buffer_count;
    void *buffers[EM_PIPELINE_BUFFERS];
    em_exchange exchange;
    _Alignas(16) char small_target[64];
} em_pipeline;

void em_pipeline_init(em_pipeline *pipeline, em_run_state *run, int tag);

/* For a pipeline that is between pieces. */
static inline void em_pipeline_begin(em_pipeline *pipeline, size_t piece)
{
    pipeline->phase = pipeline->run->plan->phases;
    pipeline->piece = piece;
    pipeline->cursor = 0;
    pipeline->state = pipeline->target = NULL;
    pipeline->packed = NULL;
}

/* Takes the piece as far as it can go now, and sets `moved` if that is any distance. */
void em_pipeline_advance(em_pipeline *pipeline, bool *moved);

/* The rest is for phases. */

/* Scratch that lasts until the piece is done. A protection may take two. */
void *em_pipeline_buffer(em_pipeline *pipeline, size_t size);

/* The bytes of a block of `size` that lie in cut number `cut`. None if the block has ended. */
static inline em_range em_cut_of(const em_pipeline *pipeline, size_t cut, size_t size)
{
    size_t piece_size = pipeline->run->piece_size, offset = MIN(cut * piece_size, size);
    return (em_range){offset, MIN(piece_size, size - offset)};
}

/* A piece may share one transfer of each kind. */
typedef enum { EM_INPUT_TRANSFER, EM_RESULT_TRANSFER } em_transfer_kind;

static inline em_outgoing *em_pipeline_transfer(em_pipeline *pipeline, em_transfer_kind kind)
{
    return kind == EM_INPUT_TRANSFER ? &pipeline->shared_input : &pipeline->shared_result;
}

/* Returns `size` bytes to fill, or NULL: try again. */
char *em_pipeline_open(em_pipeline *pipeline, em_transfer_kind kind, size_t size);
void em_pipeline_share(em_pipeline *pipeline, em_transfer_kind kind, em_readers readers);

/* Returns the bytes `part` of the `size` that a neighbour shares, or NULL if they have not come.
 * They last until em_pipeline_end_reading. */
const char *em_pipeline_read(em_pipeline *pipeline, em_incoming *transfer, em_transfer_kind kind,
                             int neighbour, size_t size, em_range part);

static inline void em_pipeline_end_reading(em_pipeline *pipeline, em_incoming *transfer)
{
    em_incoming_end(transfer, pipeline->channel.comm->process);
}

/* As em_block_read and em_block_write, for an ordered phase. Each pass over a block needs its own
 * `index`, below the communicator's size. */
void em_pipeline_read_block(em_pipeline *pipeline, em_block block, int index, em_range part,
                            void *packed);
void em_pipeline_write_block(em_pipeline *pipeline, em_block block, int index, em_range part,
                             const void *packed);

#endif
