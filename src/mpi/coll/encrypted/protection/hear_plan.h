/* Private to hear.c and aggregated.c: what both do with a plan. */
#ifndef EM_COLL_HEAR_PLAN_H
#define EM_COLL_HEAR_PLAN_H

#include "crypto/hear/masks.h"
#include "mpi/coll/encrypted/engine/pipeline.h"
#include "mpi/coll/encrypted/protection/group_keys.h"

typedef struct {
    em_hear_scheme scheme;
    em_element masked, scale; /* one lane of each, as the exchange combines them */
} em_hear_plan;

_Static_assert(sizeof(em_hear_plan) <= sizeof(((em_plan *)0)->protection_data), "no room");

static inline const em_hear_plan *em_hear_plan_of(const em_plan *plan)
{
    return (const em_hear_plan *)plan->protection_data;
}

/* The most of the program's data that takes no more than `size` bytes once masked. */
static inline size_t em_hear_data_within(const em_plan *plan, size_t size)
{
    const em_hear_scheme *scheme = &em_hear_plan_of(plan)->scheme;
    if (scheme->masked_size <= scheme->type.size)
        return size;
    return size / scheme->masked_size * scheme->type.size;
}

/* The leader's whole slice. The masks' name does not rest on the count or the type, so ranks that
 * disagree about those still never share a mask. The last participant has one stream fewer to
 * generate, so the nodes take turns. */
static inline em_hear_run em_hear_run_of(const em_pipeline *pipeline, const void *scales)
{
    const em_plan *plan = pipeline->run->plan;
    const em_hear_scheme *scheme = &em_hear_plan_of(plan)->scheme;
    size_t place = (size_t)plan->group.me + pipeline->piece;
    em_hear_masks masks = {.group = &plan->comm->keys->masks,
                           .call = pipeline->run->call,
                           .start = pipeline->run->start,
                           .piece = pipeline->piece,
                           .slice = (uint32_t)plan->group.slice,
                           .participant = (uint32_t)(place % (size_t)plan->group.size)};
    return (em_hear_run){scheme, masks, pipeline->slice.count / scheme->type.size, scales};
}

static inline em_round em_hear_round(em_pattern *pattern, const em_element *lane, size_t lanes)
{
    return (em_round){
        .pattern = pattern, .element = lane, .size = lanes * lane->size, .unit = lane->size};
}

/* A scheme with scales agrees on them first, in a sealed round. This is the index of the next. */
static inline int em_hear_masked_round(const em_pipeline *pipeline)
{
    return em_hear_plan_of(pipeline->run->plan)->scheme.scale_size ? 1 : 0;
}

/* Describes that first round, and returns where the scales will be until the piece is done. */
static inline void *em_hear_scales_round(em_pipeline *pipeline, em_pattern *pattern,
                                         em_round *round)
{
    const em_hear_plan *data = em_hear_plan_of(pipeline->run->plan);
    size_t count = pipeline->slice.count / data->scheme.type.size;
    *round = em_hear_round(pattern, &data->scale, count * data->scheme.lanes);
    round->input = round->output = em_pipeline_buffer(pipeline, round->size);
    em_hear_measure(&data->scheme, pipeline->result, round->output, count);
    return round->output;
}

#endif
