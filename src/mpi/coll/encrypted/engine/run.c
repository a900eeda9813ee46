#include "mpi/coll/encrypted/engine/run.h"

#include <sys/param.h>

#include "mpi/coll/encrypted/engine/scratch.h"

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
    run->facts.plan = plan;
    run->facts.start = 0;
    run->form = form;
    run->pipeline_count = plan->longest_block == 0                 ? 0
                          : plan->longest_block > plan->piece_size ? EM_PIPELINES
                                                                   : 1;
}

void em_run_init(em_run *run, const em_plan *plan, em_form form)
{
    init(run, plan, form);
    /* The bindings keep some empty calls from the engine, so none may take a number or a tag. */
    if (run->pipeline_count == 0)
        return;
    em_sequence *sequence = form == EM_BLOCKING ? &plan->comm->blocking : &plan->comm->nonblocking;
    run->facts.call = em_next_call(sequence);
    /* Persistent runs start in any order, so none may wait for a slot that another holds. */
    run->facts.turn = form == EM_PERSISTENT ? (em_turn){.series = em_new_series()}
                                            : (em_turn){sequence->series, run->facts.call, 0};
    for (int i = 0; i < run->pipeline_count; i++)
        em_pipeline_init(&run->pipelines[i], &run->facts,
                         form == EM_BLOCKING ? i : em_runtime_new_tag(plan->comm));
}

void em_run_init_unordered(em_run *run, const em_plan *plan)
{
    init(run, plan, EM_PERSISTENT);
    run->facts.call = 0;
    run->facts.turn = (em_turn){.series = em_new_series()};
    em_pipeline_init(&run->pipelines[0], &run->facts, UNORDERED_TAG);
}

static void cut_into_pieces(em_run *run, size_t unit, int error)
{
    const em_plan *plan = run->facts.plan;
    run->facts.unit = unit;
    run->facts.piece_size = plan->longest_block;
    run->pieces = plan->longest_block != 0;
    if (run->pipeline_count > 1) {
        run->facts.piece_size = MAX(plan->piece_size / unit, 1) * unit;
        run->pieces = (plan->longest_block - 1) / run->facts.piece_size + 1;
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
    const em_plan *plan = run->facts.plan;
    em_agreement *agreement = run->agreement = em_scratch_take(sizeof *agreement);
    agreement->unit = plan->input.element.size;
    em_plan_init(&agreement->plan, plan->comm);
    em_plan_own_operands(&agreement->plan, &agreement->unit, sizeof agreement->unit,
                         em_plain_element(sizeof agreement->unit, least_common_multiple));
    em_plan_reduction(&agreement->plan, &(em_method){EM_ONE_LEADER, em_pattern_doubling, NULL},
                      EM_NO_ROOT);
    em_run *inner = &agreement->run;
    init(inner, &agreement->plan, EM_NONBLOCKING);
    inner->facts.call = run->facts.call;
    inner->facts.start = run->facts.start ^ UINT32_C(1) << 31;
    inner->facts.turn = run->facts.turn;
    em_pipeline_init(&inner->pipelines[0], &inner->facts, run->pipelines[0].channel.tag);
    em_run_start(inner);
}

static bool finish_agreement(em_run *run, bool *moved)
{
    const em_plan *plan = run->facts.plan;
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

static const em_buffer *make_copy(em_buffer *copy, const em_buffer *buffer)
{
    *copy = (em_buffer){em_scratch_take(buffer->bytes.count), em_plain_element(1, NULL),
                        buffer->bytes, false};
    return copy;
}

void em_run_start(em_run *run)
{
    em_run_facts *facts = &run->facts;
    const em_plan *plan = facts->plan;
    facts->start++;
    if (run->form == EM_PERSISTENT)
        facts->turn.run = facts->start;
    facts->input = &plan->input;
    facts->output = &plan->output;
    run->next_piece = run->pieces = 0;
    run->busy_pipelines = 0;
    run->agreement = NULL;
    if (run->pipeline_count == 0)
        return;
    if (plan->input.is_copied) {
        facts->input = make_copy(&run->input_copy, &plan->input);
        em_pack(&plan->input.element, plan->input.address, 0, plan->input.bytes.count,
                facts->input->address);
    }
    if (plan->output.is_copied)
        facts->output = make_copy(&run->output_copy, &plan->output);
    if (plan->unit == EM_UNIT_TO_AGREE)
        start_agreement(run);
    else
        cut_into_pieces(run, plan->unit, plan->error);
}

static void release_copies(em_run *run)
{
    em_run_facts *facts = &run->facts;
    const em_plan *plan = facts->plan;
    const em_buffer *output = &plan->output;
    if (facts->input != &plan->input)
        em_scratch_return(facts->input->address);
    if (facts->output != output) {
        const void *packed = facts->output->address;
        if (!em_run_error(run))
            em_unpack(&output->element, packed, output->bytes.count, output->address, 0);
        if (!em_run_error(run) && plan->output_repeat_at)
            em_unpack(&output->element, packed, output->bytes.count, output->address,
                      plan->output_repeat_at);
        em_scratch_return(facts->output->address);
    }
    facts->input = &plan->input;
    facts->output = output;
}

bool em_run_advance(em_run *run, bool *moved)
{
    const em_plan *plan = run->facts.plan;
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
    release_copies(run);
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

bool em_run_waits_for_slots(const em_run *run)
{
    for (int i = 0; i < run->pipeline_count; i++) {
        if (run->pipelines[i].phase && !em_pipeline_waits_for_slot(&run->pipelines[i]))
            return false;
    }
    return run->busy_pipelines > 0;
}
