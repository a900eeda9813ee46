/* A plan says what one rank does in one collective call. A builder in calls/ makes it, and nothing
 * changes it after that.
 *
 * The rank's input, packed, is a row of bytes, and a block is a range of them. A plan is a list of
 * phases, each over a block. The driver cuts every block into pieces of one size, and takes the
 * first pieces through all the phases, then the second pieces, and so on. A piece is cut again into
 * slices, each of which has a leader on every node.
 *
 * Ranks may describe the same data by different datatypes. So whatever ranks must choose alike may
 * depend on sizes in bytes, but never on a count or on a type's layout. */
#ifndef EM_COLL_PLAN_H
#define EM_COLL_PLAN_H

#include "mpi/coll/encrypted/engine/element.h"
#include "mpi/coll/encrypted/engine/exchange.h"

/* A piece may go through one phase that shares input, and one that shares the result. */
typedef enum {
    /* Hands the piece of input to each of `neighbours`. */
    EM_SHARE_INPUT,
    /* Hands each leader on this node its slice of the piece of input. */
    EM_SHARE_SLICES,
    /* For a leader. Combines its slice of the inputs of `neighbours`, in order, into the result.
     * With no neighbours it only finds room for a result, which an exchange then brings. */
    EM_COMBINE,
    /* For a leader. Runs `pattern` on the result, with the other members of the group. */
    EM_EXCHANGE,
    /* For a leader. Hands the result to each of `neighbours`. */
    EM_SHARE_RESULT,
    /* For a leader. Copies the result to the output. */
    EM_KEEP_RESULT,
    /* Copies the results that the other leaders on this node share to the output. */
    EM_COLLECT_RESULTS,
    /* Copies the input of each of `neighbours` to the output, where blocks lie in rank order. */
    EM_COLLECT_INPUTS,
} em_phase_kind;

typedef struct {
    em_phase_kind kind;
    em_neighbours neighbours;
    em_range block;
    em_pattern *pattern;
} em_phase;

typedef struct {
    void *address; /* an input's is only read */
    em_element element;
    em_range bytes; /* the part of the input, or of the result, that the buffer holds */
    /* The driver works on a packed copy of the whole buffer. It fills an input's copy first, and
     * empties an output's last. */
    bool is_copied;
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
} em_choice;

#define EM_MOST_PHASES 6

/* As a plan's `unit`: ranks may have elements of different sizes, and must first agree on one. */
#define EM_UNIT_TO_AGREE 0

typedef struct em_plan {
    em_comm *comm;
    em_buffer input, output; /* the input's element is the one that is combined */
    size_t output_repeat_at; /* if not 0, a copied output is also written at this offset */

    size_t longest_block; /* on any rank; 0 if there is nothing to do */
    size_t piece_size;    /* the driver rounds it to whole units */
    size_t unit;          /* blocks are cut only at multiples of this many bytes */
    int slices;           /* the most that a piece has */
    int own_slice;        /* the one that this rank leads, or -1 */
    em_result_place result_place;
    em_group group;
    const struct em_protection *protection;

    int error; /* an MPI error in this rank's arguments, which its messages pass on */
    em_choice choice;

    int phase_count;
    em_phase phases[EM_MOST_PHASES];
    _Alignas(16) unsigned char protection_data[224];
} em_plan;

struct em_pipeline;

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
} em_protection;

/* Begins a plan that does nothing. The builder goes on to describe both buffers. */
static inline void em_plan_init(em_plan *plan, em_comm *comm)
{
    plan->comm = comm;
    plan->output_repeat_at = plan->longest_block = 0;
    plan->protection = NULL;
    plan->error = 0;
    plan->choice.used = NULL;
    plan->phase_count = 0;
}

/* Describes a program's buffer of `count` elements. */
static inline void em_buffer_init(em_buffer *buffer, const void *address, size_t count,
                                  em_handle type, em_handle op)
{
    em_runtime_describe(&buffer->element, type, op);
    buffer->address = (void *)address;
    buffer->bytes = (em_range){0, count * buffer->element.size};
    buffer->is_copied = false;
}

/* Describes the buffers of a reduction of `count` elements, whose output takes the whole result. */
static inline void em_plan_operands(em_plan *plan, const em_arguments *call, size_t count)
{
    const void *input = call->sendbuf == EM_IN_PLACE ? call->recvbuf : call->sendbuf;
    em_buffer_init(&plan->input, input, count, call->datatype, call->op);
    plan->output = plan->input;
    plan->output.address = call->recvbuf;
}

/* Describes a buffer of the engine's own as both input and output. */
static inline void em_plan_own_operands(em_plan *plan, void *address, size_t size,
                                        em_element element)
{
    plan->input = plan->output = (em_buffer){address, element, {0, size}, false};
}

static inline void em_plan_add(em_plan *plan, em_phase phase)
{
    plan->phases[plan->phase_count++] = phase;
}

static inline em_neighbours em_all_neighbours(const em_comm *comm)
{
    return (em_neighbours){0, comm->local_size};
}

static inline em_neighbours em_one_neighbour(int local_index)
{
    return (em_neighbours){local_index, 1};
}

#define EM_NO_ROOT (-1)

/* Sets the group, the slices, the piece size and the unit, for blocks of up to `longest_block`
 * bytes. `root` is a rank or EM_NO_ROOT. */
void em_plan_layout(em_plan *plan, const em_method *method, int root, size_t longest_block);

/* Sets the layout and adds the phases that combine all ranks' inputs. Every rank takes the part of
 * the result that its output holds, or if there is a root, only that rank does. */
void em_plan_reduction(em_plan *plan, const em_method *method, int root);

#endif
