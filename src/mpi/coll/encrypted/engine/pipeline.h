/* A pipeline takes one piece at a time through the phases of a plan. */
#ifndef EM_COLL_PIPELINE_H
#define EM_COLL_PIPELINE_H

#include "mpi/coll/encrypted/engine/plan.h"
#include "mpi/coll/encrypted/engine/transfer.h"

/* What all pieces of one run have in common. */
typedef struct {
    const em_plan *plan;
    const em_buffer *input, *output; /* the plan's, or their packed copies */
    size_t unit, piece_size;
    /* With the communicator, these name the run, alike on all ranks. `start` counts the runs of a
     * persistent request. */
    uint64_t call, start;
    em_turn turn; /* of the first piece */
} em_run_facts;

#define EM_PIPELINE_BUFFERS 4

typedef struct em_pipeline {
    const em_run_facts *run;
    em_channel channel;

    const em_phase *phase; /* NULL between pieces */
    size_t piece;          /* its index */
    int cursor;            /* the phase's next neighbour, round or slice */

    /* On a leader. An empty slice has no result. */
    em_range slice;     /* in the whole input */
    const char *result; /* the slice as it stands: some rank's input until `target` is written */
    char *target;
    void *protection_state; /* for a protection to keep between rounds */

    /* This rank's piece of input, if it has been packed, and where in the input that begins. */
    const char *packed;
    size_t packed_from;

    em_outgoing shared_input, shared_result;
    em_incoming first, latest;
    int buffer_count;
    void *buffers[EM_PIPELINE_BUFFERS];
    em_exchange exchange;
    _Alignas(16) char small_target[64];
} em_pipeline;

void em_pipeline_init(em_pipeline *pipeline, const em_run_facts *run, int tag);

/* For a pipeline that is between pieces. */
static inline void em_pipeline_begin(em_pipeline *pipeline, size_t piece)
{
    pipeline->phase = pipeline->run->plan->phases;
    pipeline->piece = piece;
    pipeline->cursor = 0;
    pipeline->target = NULL;
    pipeline->packed = NULL;
}

/* Takes the piece as far as it can go now, and sets `moved` if that is any distance. */
void em_pipeline_advance(em_pipeline *pipeline, bool *moved);

/* True if only something that a neighbour puts in a slot can move the piece on. */
bool em_pipeline_waits_for_slot(const em_pipeline *pipeline);

/* Scratch that lasts until the piece is done. A protection may take two. */
void *em_pipeline_buffer(em_pipeline *pipeline, size_t size);

#endif
