#include "private/shares/protocols/gates.h"

#include <string.h>

#include "base/bytes.h"
#include "base/vectorise.h"
#include "private/shares/zero_shares.h"

/* A batch's slots should fit the second-level cache, and 64 of them one message. */
enum { LINE_WORDS = 8, SLOTS_WORDS = 48 << 10, MOST_BLOCKS = EM_TRIO_WORDS / 64 };

/* Sets out[i] for each i below `count`. Whole cache lines become single vector instructions,
 * with none of the set-up that a loop of any length has. */
#define SET_EACH(out, count, value)                                                                \
    if ((count) % LINE_WORDS == 0) {                                                               \
        for (size_t line = 0; line < (count); line += LINE_WORDS) {                                \
            EM_INDEPENDENT _Pragma("GCC unroll 4") for (size_t j = 0; j < LINE_WORDS; j++)         \
            {                                                                                      \
                const size_t i = line + j;                                                         \
                (out)[i] = (value);                                                                \
            }                                                                                      \
        }                                                                                          \
    } else {                                                                                       \
        EM_INDEPENDENT for (size_t i = 0; i < (count); i++)(out)[i] = (value);                     \
    }

EM_VECTORISED static void run_xors(uint64_t *slots, size_t blocks, const em_gate *gates,
                                   size_t count)
{
    const size_t size = 2 * blocks;
    for (const em_gate *gate = gates; gate < gates + count; gate++) {
        const uint64_t *a = slots + gate->a * size, *b = slots + gate->b * size;
        uint64_t *out = slots + gate->out * size;
        SET_EACH(out, size, a[i] ^ b[i])
    }
}

EM_VECTORISED static void find_terms(uint64_t *terms, const uint64_t *slots, size_t blocks,
                                     const em_gate *gates, size_t count)
{
    for (const em_gate *gate = gates; gate < gates + count; gate++, terms += blocks) {
        const uint64_t *a = slots + gate->a * 2 * blocks, *b = slots + gate->b * 2 * blocks;
        SET_EACH(terms, blocks, em_and_term(a[i], a[blocks + i], b[i], b[blocks + i]))
    }
}

/* `slots` starts at the component to be written. */
EM_VECTORISED static void keep(uint64_t *slots, size_t blocks, const em_gate *gates, size_t count,
                               const uint64_t *words)
{
    for (const em_gate *gate = gates; gate < gates + count; gate++, words += blocks) {
        uint64_t *out = slots + gate->out * 2 * blocks;
        SET_EACH(out, blocks, words[i])
    }
}

/* Sends the first components of a level's ANDs, or receives the second. */
static void pass_ands(em_batch *batch, uint32_t level, int component)
{
    em_trio *trio = batch->trio;
    const em_schedule *schedule = batch->task->schedule;
    size_t blocks = em_blocks_of(batch->count), most = EM_TRIO_WORDS / blocks;
    for (size_t i = schedule->starts[2 * level - 1], end = schedule->starts[2 * level]; i < end;
         i += most) {
        size_t count = em_min_size(end - i, most), words = count * blocks;
        if (component == EM_FIRST) {
            find_terms(trio->message, batch->scratch, blocks, schedule->gates + i, count);
            em_add_zero_shares(trio, EM_RING_BITS, trio->message, words);
            em_trio_send(trio, em_trio_previous(trio), trio->message, words);
        } else {
            em_trio_receive(trio, em_trio_next(trio), trio->message, words);
        }
        keep(em_batch_slots(batch, 0, component).words, blocks, schedule->gates + i, count,
             trio->message);
    }
}

bool em_step_gates(em_batch *batch)
{
    const em_schedule *schedule = batch->task->schedule;
    size_t blocks = em_blocks_of(batch->count), slot_bytes = 2 * blocks * sizeof(uint64_t);
    uint32_t level = batch->round;
    if (level == 0) {
        memset(em_batch_slots(batch, EM_NODE_ZERO, EM_FIRST).words, 0, slot_bytes);
        memset(em_batch_slots(batch, EM_NODE_ONE, EM_FIRST).words, 0xff, slot_bytes);
    } else {
        pass_ands(batch, level, EM_SECOND);
    }
    const uint32_t *phase = &schedule->starts[2 * level];
    run_xors(batch->scratch, blocks, schedule->gates + phase[0], phase[1] - phase[0]);
    if (level < schedule->depth)
        pass_ands(batch, level + 1, EM_FIRST);
    return level == schedule->depth;
}

void em_share_task_run_circuit(em_trio *trio, em_share_task *task, const em_schedule *schedule)
{
    if (!schedule) {
        em_trio_lack_memory(trio);
        return;
    }
    task->schedule = schedule;
    task->scratch_words = 2 * (size_t)schedule->slots;
    size_t blocks = em_min_size(SLOTS_WORDS / task->scratch_words, MOST_BLOCKS);
    task->batch_blocks = blocks > LINE_WORDS ? blocks / LINE_WORDS * LINE_WORDS : LINE_WORDS;
    em_share_task_run(trio, task, task->result->held.count);
}

static em_planes planes_of(const em_batch *batch, const em_share *bits, int component)
{
    return (em_planes){em_component(em_batch_pair(batch, bits), component), 1, bits->shape.width};
}

void em_load_slots(em_batch *batch, uint32_t slot, const em_share *bits)
{
    for (int component = EM_FIRST; component <= EM_SECOND; component++)
        em_planes_copy(em_batch_slots(batch, slot, component), planes_of(batch, bits, component),
                       bits->shape.width, em_blocks_of(batch->count));
}

void em_store_slots(em_batch *batch, em_share *bits, uint32_t slot)
{
    for (int component = EM_FIRST; component <= EM_SECOND; component++)
        em_planes_copy(planes_of(batch, bits, component), em_batch_slots(batch, slot, component),
                       bits->shape.width, em_blocks_of(batch->count));
}

typedef struct {
    int input_count, output_count;
    em_share *const *inputs, *const *outputs;
} operands;

static bool load_inputs(em_batch *batch)
{
    const operands *all = batch->task->details;
    uint32_t slot = EM_NODE_FIRST_INPUT;
    for (int i = 0; i < all->input_count; slot += all->inputs[i++]->shape.width)
        em_load_slots(batch, slot, all->inputs[i]);
    return true;
}

static bool store_outputs(em_batch *batch)
{
    const operands *all = batch->task->details;
    uint32_t slot = batch->task->schedule->first_output;
    for (int i = 0; i < all->output_count; slot += all->outputs[i++]->shape.width)
        em_store_slots(batch, all->outputs[i], slot);
    return true;
}

void em_shares_evaluate(const em_schedule *schedule, int input_count, em_share *const inputs[],
                        int output_count, em_share *const outputs[])
{
    operands all = {input_count, output_count, inputs, outputs};
    em_share_task task = {.steps = {load_inputs, em_step_gates, store_outputs},
                          .result = outputs[0],
                          .details = &all};
    em_share_task_run_circuit(outputs[0]->trio, &task, schedule);
}
