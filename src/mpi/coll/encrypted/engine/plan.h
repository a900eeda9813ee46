/* A plan says what one rank does in one collective call. A builder in calls/ makes it, and nothing
 * changes it after that.
 *
 * A plan is a list of phases, from phases/, over the program's data, which is measured in packed
 * bytes. The driver cuts the data into pieces, and takes each piece through all the phases.
 *
 * Ranks may describe the same data by different datatypes. So whatever ranks must choose alike may
 * depend on sizes in bytes, but never on a count or on a type's layout. */
#ifndef EM_COLL_PLAN_H
#define EM_COLL_PLAN_H

#include "mpi/coll/encrypted/engine/block.h"
#include "mpi/coll/encrypted/engine/element.h"
#include "mpi/coll/encrypted/engine/exchange.h"

struct em_pipeline;

/* Does a phase's work on the pipeline's piece, or returns false and is called again later. */
typedef bool em_work(struct em_pipeline *pipeline);

typedef struct {
    em_work *work;
    em_neighbours neighbours; /* for the phases that say so */
    bool is_ordered;          /* a piece begins it only after all earlier ones have finished it */
} em_phase;

/* An operand or a result of a reduction. */
typedef struct {
    void *address; /* an input's is only read */
    em_element element;
    em_range bytes; /* the part of the input, or of the result, that the buffer holds */
} em_buffer;

/* Where a leader builds its result. */
typedef enum { EM_IN_SCRATCH, EM_IN_TRANSFER, EM_IN_OUTPUT } em_result_place;

/* How the data crosses between nodes. */
typedef struct {
    em_grouping grouping;
    em_pattern *pattern;
    const struct em_protection *protection; /* NULL: the netmod seals each hop */
} em_method;

/* For the report: the algorithm that serves a call, and if another was asked for, why. */
typedef struct {
    const char *asked, *used, *reason; /* literals */
    bool is_aggregated;
} em_choice;

/* Which way a block goes, by its size. */
typedef struct {
    size_t most_bundled; /* 0 if there are no bundles */
    size_t least_lent;   /* SIZE_MAX if there are no loans */
} em_block_limits;

#define EM_MOST_PHASES 7

/* As a plan's `unit`: ranks may have elements of different sizes, and must first agree on one. */
#define EM_UNIT_TO_AGREE 0

#define EM_EVERY_RANK (-1)

typedef struct em_plan {
    em_comm *comm;

    /* The data is in these two, where all ranks work on one row of elements... */
    em_buffer input, output; /* the input's element is the one that is combined */
    bool has_output_copy;    /* the output is built apart, and written when the run is over */
    size_t output_repeat_at; /* if not 0, the output is also written at this offset */

    /* ...or in these, where a block goes from one rank to another. */
    em_blocks sent, received;
    int source, destination; /* the root, or EM_EVERY_RANK */
    bool is_in_place;
    em_block_limits limits;

    /* The data is cut every `piece_size` bytes, and each cut makes `parts` pieces. */
    size_t longest_block; /* on any rank; 0 if there is nothing to do */
    size_t piece_size;    /* the driver rounds it to whole units */
    size_t unit;          /* blocks are cut only at multiples of this many bytes */
    size_t parts;

    union {
        struct {           /* phases/slices.h */
            int slices;    /* the most that a piece has */
            int own_slice; /* the one that this rank leads, or -1 */
            em_result_place result_place;
            em_pattern *pattern;
        };
        int distances_per_piece; /* phases/bundles.h */
        int laps;                /* phases/pairwise.h */
    };
    em_group group;
    const struct em_protection *protection;

    em_choice choice;
    int error; /* an MPI error in this rank's arguments, which its messages pass on */

    int phase_count;
    em_phase phases[EM_MOST_PHASES];
    _Alignas(16) unsigned char protection_data[224];
} em_plan;

/* A protection conceals a leader's result before it crosses between nodes, so that it need not be
 * sealed and opened at each hop. A plan that has none leaves all sealing to the netmod. */
typedef struct em_protection {
    /* Optional. Sees a plan's buffers before its layout is set, and may change the method and the
     * plan's protection_data. Returns NULL, or a literal that says why it cannot serve the call. */
    const char *(*prepare)(em_plan *plan, em_method *method);

    /* The piece size to use in place of the plan's. */
    size_t (*piece_size)(const em_plan *plan);

    /* Called with index 0, and again after each round, once the communicator's keys are ready.
     * Either describes the next round and returns true, or takes the result from the pipeline's
     * `result` to its `target` and returns false. */
    bool (*next_round)(struct em_pipeline *pipeline, em_pattern *pattern, int index,
                       em_round *round);

    /* Optional. Called before next_round with that index, and again later until it returns true. */
    bool (*is_ready_for)(struct em_pipeline *pipeline, int index);
} em_protection;

/* Begins a plan that does nothing. */
static inline void em_plan_init(em_plan *plan, em_comm *comm)
{
    plan->comm = comm;
    plan->input.element.type_handle = plan->input.element.op_handle = EM_NO_HANDLE;
    plan->has_output_copy = plan->is_in_place = false;
    plan->output_repeat_at = plan->longest_block = 0;
    plan->sent = plan->received = (em_blocks){0};
    plan->source = plan->destination = EM_EVERY_RANK;
    plan->unit = plan->parts = 1;
    plan->protection = NULL;
    plan->error = 0;
    plan->choice.used = NULL;
    plan->phase_count = 0;
}

/* For every plan that em_plan_init has begun, once no run needs it. */
static inline void em_plan_release(em_plan *plan)
{
    if (plan->sent.each != plan->received.each)
        em_blocks_release(&plan->sent);
    em_blocks_release(&plan->received);
}

/* Describes the buffers of a reduction of `count` elements, whose output takes the whole result. */
static inline void em_plan_operands(em_plan *plan, const em_arguments *call, size_t count)
{
    plan->is_in_place = call->sendbuf == EM_IN_PLACE;
    em_runtime_describe(&plan->input.element, call->datatype, call->op);
    plan->input.address = plan->is_in_place ? call->recvbuf : (void *)call->sendbuf;
    plan->input.bytes = (em_range){0, count * plan->input.element.size};
    plan->output = plan->input;
    plan->output.address = call->recvbuf;
}

/* Describes a buffer of the engine's own as both input and output. */
static inline void em_plan_own_operands(em_plan *plan, void *address, size_t size,
                                        em_element element)
{
    plan->input = plan->output = (em_buffer){address, element, {0, size}};
}

/* Of a plan over blocks; EM_EVERY_RANK if it has none. */
static inline int em_plan_root(const em_plan *plan)
{
    return plan->source != EM_EVERY_RANK ? plan->source : plan->destination;
}

static inline void em_plan_add(em_plan *plan, em_work *work)
{
    plan->phases[plan->phase_count++] = (em_phase){.work = work};
}

static inline void em_plan_add_ordered(em_plan *plan, em_work *work)
{
    plan->phases[plan->phase_count++] = (em_phase){.work = work, .is_ordered = true};
}

static inline void em_plan_add_among(em_plan *plan, em_work *work, em_neighbours neighbours)
{
    plan->phases[plan->phase_count++] = (em_phase){.work = work, .neighbours = neighbours};
}

static inline em_neighbours em_all_neighbours(const em_comm *comm)
{
    return (em_neighbours){0, comm->local_size};
}

static inline em_neighbours em_one_neighbour(int local_index)
{
    return (em_neighbours){local_index, 1};
}

/* What a rank sends in one message, where the slot's size allows: two full packets. */
#define EM_MESSAGE_BYTES ((size_t)120 << 10)
/* The same, where nothing leaves the node. */
#define EM_ONE_NODE_BYTES ((size_t)32 << 10)

/* Sets the size at which blocks of up to `longest_block` bytes are cut: the user's choice or else
 * `usual`, but no more than lets `per_slot` of them share a slot. */
static inline void em_plan_cut(em_plan *plan, size_t longest_block, size_t usual, int per_slot)
{
    size_t chosen = plan->comm->process->piece_size ? plan->comm->process->piece_size : usual;
    plan->longest_block = longest_block;
    plan->piece_size =
        chosen * (size_t)per_slot > EM_SLOT_BYTES ? EM_SLOT_BYTES / (size_t)per_slot : chosen;
}

/* Sets the unit for combining the input. A predefined operation has the same type on all ranks. A
 * user's function may be given ints on one rank and triples of them on another, and needs whole
 * elements on each, which matters if there is more than one cut, or if `cuts_pieces`. */
static inline void em_plan_find_unit(em_plan *plan, bool cuts_pieces)
{
    const em_element *element = &plan->input.element;
    if (element->op == EM_OP_NONE)
        plan->unit = 1;
    else if (!em_is_user_op(element->op))
        plan->unit = element->size;
    else if (cuts_pieces || plan->longest_block > plan->piece_size)
        plan->unit = EM_UNIT_TO_AGREE;
    else
        plan->unit = plan->longest_block;
}

#endif
