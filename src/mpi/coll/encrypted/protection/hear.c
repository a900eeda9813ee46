#include "mpi/coll/encrypted/protection/protections.h"

#include "crypto/hear/masks.h"
#include "mpi/coll/encrypted/engine/pipeline.h"
#include "mpi/coll/encrypted/protection/conceal.h"
#include "mpi/coll/encrypted/protection/group_keys.h"

/* Up to this size, steps and messages cost more than bytes. */
#define SMALL_BYTES 16384

typedef struct {
    em_hear_scheme scheme;
    em_element masked, scale; /* one lane of each, as the exchange combines them */
} plan_data;

_Static_assert(sizeof(plan_data) <= sizeof(((em_plan *)0)->protection_data), "no room in a plan");

static bool find_op(em_op op, em_hear_op *found)
{
    static const em_op ops[] = {
        [EM_HEAR_SUM] = EM_OP_SUM,   [EM_HEAR_PROD] = EM_OP_PROD, [EM_HEAR_BXOR] = EM_OP_BXOR,
        [EM_HEAR_LAND] = EM_OP_LAND, [EM_HEAR_LOR] = EM_OP_LOR,   [EM_HEAR_LXOR] = EM_OP_LXOR,
    };
    for (*found = 0; *found < sizeof ops / sizeof *ops; ++*found) {
        if (ops[*found] == op)
            return true;
    }
    return false;
}

static bool find_type(const em_element *element, em_hear_type *found)
{
    *found = (em_hear_type){EM_HEAR_INTEGER, element->size, 0, 1};
    switch (element->type_class) {
    case EM_LOGICAL:
        found->false_value = em_runtime_logical(false);
        found->true_value = em_runtime_logical(true);
        return true;
    case EM_REAL:
        found->kind = EM_HEAR_REAL;
        return true;
    case EM_COMPLEX:
        found->kind = EM_HEAR_COMPLEX;
        return true;
    default:
        return element->type_class == EM_SIGNED || element->type_class == EM_UNSIGNED;
    }
}

static const char *prepare(em_plan *plan, em_method *method)
{
    const em_element *element = &plan->input.element;
    plan_data *data = (plan_data *)plan->protection_data;
    em_hear_scheme *scheme = &data->scheme;
    size_t nodes = (size_t)plan->comm->nodes;
    em_hear_op op;
    em_hear_type type;
    if (!find_op(element->op, &op))
        return "HEAR has no encoding for the operation";
    if (nodes > EM_HEAR_MAX_PARTICIPANTS)
        return "too many hosts for HEAR";
    if (!find_type(element, &type) || !em_hear_scheme_init(scheme, op, &type, nodes))
        return "HEAR has no encoding for the operation on this type";

    data->masked =
        em_plain_element(em_hear_lane_size(scheme->lane), em_hear_combiner(scheme->lane));
    data->scale = em_plain_element(scheme->scale_size,
                                   em_kernel_find(EM_OP_MAX, EM_UNSIGNED, scheme->scale_size));
    bool is_small = plan->input.bytes.count / element->size <= SMALL_BYTES / scheme->masked_size;
    method->grouping = is_small ? EM_ONE_LEADER : EM_SLICE_LEADERS;
    /* Between two nodes, doubling sends no more than halving does, and in half the steps. */
    method->pattern = is_small || nodes == 2 ? em_pattern_doubling : em_pattern_halving;
    return NULL;
}

/* Wide lanes must not make messages and scratch larger than the engine meant them to be. */
static size_t piece_size(const em_plan *plan)
{
    const em_hear_scheme *scheme = &((const plan_data *)plan->protection_data)->scheme;
    if (scheme->masked_size <= scheme->type.size)
        return plan->piece_size;
    return plan->piece_size / scheme->masked_size * scheme->type.size;
}

/* The name does not rest on the count or the type, so ranks that disagree about those still never
 * share a mask. The last participant has one stream fewer to generate, so the nodes take turns. */
static em_hear_masks masks_of(const em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    size_t place = (size_t)plan->group.me + pipeline->piece;
    return (em_hear_masks){.group = &plan->comm->keys->masks,
                           .call = pipeline->run->call,
                           .start = pipeline->run->start,
                           .piece = pipeline->piece,
                           .slice = (uint32_t)plan->group.slice,
                           .participant = (uint32_t)(place % (size_t)plan->group.size)};
}

static em_round round_of(em_pattern *pattern, const em_element *lane, size_t lanes)
{
    return (em_round){
        .pattern = pattern, .element = lane, .size = lanes * lane->size, .unit = lane->size};
}

/* A scheme with scales agrees on them first, in a sealed round. They stay in the pipeline. */
static bool next_round(em_pipeline *pipeline, em_pattern *pattern, int index, em_round *round)
{
    const plan_data *data = (const plan_data *)pipeline->run->plan->protection_data;
    const em_hear_scheme *scheme = &data->scheme;
    size_t count = pipeline->slice.count / scheme->type.size, lanes = count * scheme->lanes;
    int masked_round = scheme->scale_size ? 1 : 0;

    if (index < masked_round) {
        *round = round_of(pattern, &data->scale, lanes);
        void *scales = pipeline->state = em_pipeline_buffer(pipeline, round->size);
        em_hear_measure(scheme, pipeline->result, scales, count);
        round->input = round->output = scales;
        return true;
    }
    em_hear_run run = {scheme, masks_of(pipeline), count, masked_round ? pipeline->state : NULL};
    if (index == masked_round) {
        *round = round_of(pattern, &data->masked, lanes);
        void *masked = em_pipeline_buffer(pipeline, round->size);
        em_hear_mask(&run, pipeline->result, masked);
        round->concealed = em_conceal(masked);
        return true;
    }
    em_hear_unmask(&run, pipeline->exchange.held, pipeline->target);
    return false;
}

const em_protection em_hear = {prepare, piece_size, next_round};
