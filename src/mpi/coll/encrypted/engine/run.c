#include "mpi/coll/encrypted/engine/run.h"

#include <sys/param.h>

#include "mpi/coll/encrypted/phases/reduction.h"

/* Blocking runs follow each other, so they share the first tags. */
#define UNORDERED_TAG EM_PIPELINES

_Static_assert(UNORDERED_TAG < EM_FIXED_TAGS, "too few tags");

/* An allreduce that finds the least common multiple of all ranks' element sizes. */
typedef struct em_agreement {
    uint64_t unit;
    em_plan plan;
    em_run run;
} em_agreement;

static void init(em_run *run, const em_plan *plan, em_form form)
{
    run->state.plan = plan;
    run->state.start = 0;
    run->form = form;
    run->pipeline_count = plan->longest_block == 0 ? 0
                          : plan->longest_block > plan->piece_size
                              ? EM_PIPELINES
                              : (int)MIN(plan->parts, EM_PIPELINES);
}

void em_run_init(em_run *run, const em_plan *plan, em_form form)
{
    init(run, plan, form);
    /* The bindings keep some empty calls from the engine, so none may take a number or a tag. */
    if (run->pipeline_count == 0)
        return;
    em_sequence *sequence = form == EM_BLOCKING ? &plan->comm->blocking : &plan->comm->nonblocking;
    run->state.call = em_next_call(sequence);
    /* Persistent runs start in any order, so none may wait for a slot that another holds. */
    run->state.turn = form == EM_PERSISTENT ? (em_turn){.series = em_new_series()}
                                            : (em_turn){sequence->series, run->state.call, 0};
    for (int i = 0; i < run->pipeline_count; i++)
        em_pipeline_init(&run->pipelines[i], &run->state,
                         form == EM_BLOCKING ? i : em_runtime_new_tag(plan->comm));
}

void em_run_init_unordered(em_run *run, const em_plan *plan)
{
    init(run, plan, EM_PERSISTENT);
    run->state.call = 0;
    run->state.turn = (em_turn){.series = em_new_series()};
    em_pipeline_init(&run->pipelines[0], &run->state, UNORDERED_TAG);
}

static void cut_into_pieces(em_run *run, size_t unit, int error)
{
    const em_plan *plan = run->state.plan;
    run->state.unit = unit;
    run->state.piece_size = plan->longest_block;
    run->pieces = plan->parts;
    if (plan->longest_block > plan->piece_size) {
        run->state.piece_size = MAX(plan->piece_size / unit, 1) * unit;
        run->pieces *= (plan->longest_block - 1) / run->state.piece_size + 1;
    }
    for (int i = 0; i < run->pipeline_count; i++)
        run->pipelines[i].channel.error = error;
}

static void least_common_multiple(const void *left, const void *right, void *out, size_t count)
{
    (void)count;
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right, divisor = a;
    for (uint64_t rest = b; rest;) {
        uint64_t remainder = divisor % rest;
        divisor = rest;
        rest = remainder;
    }
    *(uint64_t *)out = divisor ? a / divisor * b : 0;
}

/* It goes before the run's first piece, on that piece's tag, and under labels of its own. */
static void start_agreement(em_run *run)
{
    const em_plan *plan = run->state.plan;
    em_agreement *agreement = run->agreement = em_scratch_take(sizeof *agreement);
    agreement->unit = plan->input.element.size;
    em_plan_init(&agreement->plan, plan->comm);
    em_plan_own_operands(&agreement->plan, &agreement->unit, sizeof agreement->unit,
                         em_plain_element(sizeof agreement->unit, least_common_multiple));
    em_plan_reduction(&agreement->plan, &(em_method){EM_ONE_LEADER, em_pattern_doubling, NULL},
                      EM_EVERY_RANK);
    em_run *inner = &agreement->run;
    init(inner, &agreement->plan, EM_NONBLOCKING);
    inner->state.call = run->state.call;
    inner->state.start = run->state.start ^ UINT32_C(1) << 31;
    inner->state.turn = run->state.turn;
    em_pipeline_init(&inner->pipelines[0], &inner->state, run->pipelines[0].channel.tag);
    em_run_start(inner);
}

static bool finish_agreement(em_run *run, bool *moved)
{
    const em_plan *plan = run->state.plan;
    em_agreement *agreement = run->agreement;
    if (!em_run_advance(&agreement->run, moved))
        return false;
    int error = em_run_error(&agreement->run);
    size_t unit = (size_t)agreement->unit, own = plan->input.element.size;
    /* Only ranks whose data differs in size can come to a unit that does not fit. */
    bool fits = unit != 0 && unit % own == 0 && plan->longest_block % unit == 0;
    if (!fits && !error)
        error = em_runtime_size_error(unit, plan->longest_block);
    cut_into_pieces(run, fits ? unit : own, error);
    em_scratch_return(agreement);
    run->agreement = NULL;
    return true;
}

void em_run_start(em_run *run)
{
    em_run_state *state = &run->state;
    const em_plan *plan = state->plan;
    state->start++;
    if (run->form == EM_PERSISTENT)
        state->turn.run = state->start;
    state->output = &plan->output;
    state->walks = NULL;
    state->carried[0] = state->carried[1] = NULL;
    run->next_piece = run->pieces = 0;
    run->busy_pipelines = 0;
    run->agreement = NULL;
    if (run->pipeline_count == 0)
        return;
    if (plan->parts > 1 || plan->longest_block > plan->piece_size)
        memset(state->pieces_past, 0, sizeof state->pieces_past);
    if (plan->has_output_copy) {
        run->output_copy = (em_buffer){em_scratch_take(plan->output.bytes.count),
                                       em_plain_element(1, NULL), plan->output.bytes};
        state->output = &run->output_copy;
    }
    if (plan->unit == EM_UNIT_TO_AGREE)
        start_agreement(run);
    else
        cut_into_pieces(run, plan->unit, plan->error);
}

static void finish(em_run *run)
{
    em_run_state *state = &run->state;
    const em_plan *plan = state->plan;
    const em_buffer *output = &plan->output;
    if (state->walks)
        em_scratch_return(state->walks);
    if (state->output != output) {
        const void *packed = state->output->address;
        if (!em_run_error(run))
            em_unpack(&output->element, packed, output->bytes.count, output->address, 0);
        if (!em_run_error(run) && plan->output_repeat_at)
            em_unpack(&output->element, packed, output->bytes.count, output->address,
                      plan->output_repeat_at);
        em_scratch_return(state->output->address);
    }
    state->walks = NULL;
    state->output = output;
}

bool em_run_advance(em_run *run, bool *moved)
{
    const em_plan *plan = run->state.plan;
    if ((plan->protection && !plan->comm->has_keys_ready) ||
        (run->agreement && !finish_agreement(run, moved)))
        return false;
    for (int i = 0; i < run->pipeline_count; i++) {
        em_pipeline *pipeline = &run->pipelines[i];
        /* Piece n takes the same pipeline on every rank, which keeps each tag's messages in step.
         */
        if (!pipeline->phase && run->next_piece < run->pieces &&
            run->next_piece % EM_PIPELINES == (size_t)i) {
            em_pipeline_begin(pipeline, run->next_piece++);
            run->busy_pipelines++;
        }
        if (!pipeline->phase)
            continue;
        em_pipeline_advance(pipeline, moved);
        run->busy_pipelines -= !pipeline->phase;
    }
    if (run->busy_pipelines > 0 || run->next_piece < run->pieces)
        return false;
    finish(run);
    return true;
}

int em_run_error(const em_run *run)
{
    for (int i = 0; i < run->pipeline_count; i++) {
        if (run->pipelines[i].channel.error)
            return run->pipelines[i].channel.error;
    }
    return 0;
}
