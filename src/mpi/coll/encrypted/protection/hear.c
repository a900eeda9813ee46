#include "mpi/coll/encrypted/protection/protections.h"

#include "crypto/hear/tags.h"
#include "mpi/coll/encrypted/protection/aggregator.h"
#include "mpi/coll/encrypted/protection/conceal.h"
#include "mpi/coll/encrypted/protection/hear_plan.h"

/* Up to this size, steps and messages cost more than bytes. */
#define SMALL_BYTES 16384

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
    em_hear_plan *data = (em_hear_plan *)plan->protection_data;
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
    plan->choice.is_aggregated = em_aggregator && em_hear_has_tags(scheme);
    if (plan->choice.is_aggregated)
        method->protection = &em_aggregated_hear;
    return NULL;
}

/* Wide lanes must not make messages and scratch larger than the engine meant them to be. */
static size_t piece_size(const em_plan *plan)
{
    return em_hear_data_within(plan, plan->piece_size);
}

/* The scales, if there are any, stay in the pipeline. */
static bool next_round(em_pipeline *pipeline, em_pattern *pattern, int index, em_round *round)
{
    int masked_round = em_hear_masked_round(pipeline);
    if (index < masked_round) {
        pipeline->state = em_hear_scales_round(pipeline, pattern, round);
        return true;
    }
    em_hear_run run = em_hear_run_of(pipeline, pipeline->state);
    if (index == masked_round) {
        const em_element *lane = &em_hear_plan_of(pipeline->run->plan)->masked;
        *round = em_hear_round(pattern, lane, run.count * run.scheme->lanes);
        void *masked = em_pipeline_buffer(pipeline, round->size);
        em_hear_mask(&run, pipeline->result, masked);
        round->concealed = em_conceal(masked);
        return true;
    }
    em_hear_unmask(&run, pipeline->exchange.held, pipeline->target);
    return false;
}

const em_protection em_hear = {
    .prepare = prepare, .piece_size = piece_size, .next_round = next_round};
