/* An integer is u + v, where place 0 knows u = x0 + x1 and the other two know v = x2. The bits of v
 * are shared as they stand, and place 0 shares those of u with one message. A circuit adds them.
 *
 * The way back is for the holders of x0 and x1 to draw them. The circuit adds w = -(x0 + x1) to its
 * result, and that sum, which is uniform to them, is opened to places 1 and 2 as x2. */
#include "private/shares/protocols/compare.h"

#include <string.h>

#include "private/shares/protocols/gates.h"
#include "private/shares/protocols/reshare.h"

enum { BITS = 64 };

/* Consecutive slots that hold a number. */
typedef struct {
    uint32_t slot;
    unsigned width;
} field;

static field field_at(unsigned number, unsigned width)
{
    return (field){EM_NODE_FIRST_INPUT + number * width, width};
}

static size_t words_of(const em_batch *batch, field f)
{
    return f.width * em_blocks_of(batch->count);
}

static em_planes packed(const em_batch *batch, uint64_t *words)
{
    return (em_planes){words, em_blocks_of(batch->count), 1};
}

static void write_field(em_batch *batch, field f, int component, uint64_t *words)
{
    em_planes_copy(em_batch_slots(batch, f.slot, component), packed(batch, words), f.width,
                   em_blocks_of(batch->count));
}

static void read_field(em_batch *batch, field f, int component, uint64_t *words)
{
    em_planes_copy(packed(batch, words), em_batch_slots(batch, f.slot, component), f.width,
                   em_blocks_of(batch->count));
}

static void clear_field(em_batch *batch, field f)
{
    memset(em_batch_slots(batch, f.slot, EM_FIRST).words, 0,
           2 * words_of(batch, f) * sizeof(uint64_t));
}

/* Shares place 0's `values` over two turns. They are read in the first. */
static void feed_u(em_batch *batch, field f, const uint64_t *values)
{
    em_trio *trio = batch->trio;
    size_t words = words_of(batch, f);
    uint64_t *mask = trio->message, *masked = trio->spare[1];
    if (batch->round == 0 && trio->place == 0) {
        em_planes_slice(packed(batch, masked), f.width, values, batch->count);
        em_trio_draw(trio, EM_FIRST, mask, words);
        em_words_add(EM_RING_BITS, masked, masked, mask, words);
        em_trio_send(trio, trio->members[1], masked, words);
        write_field(batch, f, EM_FIRST, mask);
        write_field(batch, f, EM_SECOND, masked);
    } else if (batch->round == 0 && trio->place == 2) {
        em_trio_draw(trio, EM_SECOND, mask, words);
        clear_field(batch, f);
        write_field(batch, f, EM_SECOND, mask);
    } else if (batch->round == 1 && trio->place == 1) {
        em_trio_receive(trio, trio->members[0], masked, words);
        clear_field(batch, f);
        write_field(batch, f, EM_FIRST, masked);
    }
}

/* An integer to be fed in: a * a_factor + b * b_factor, of the task's operands. */
typedef struct {
    uint64_t a_factor, b_factor;
    bool negates_u;
} combination;

/* This place's u or v. */
static uint64_t *find_summand(em_batch *batch, combination of)
{
    em_trio *trio = batch->trio;
    const em_share_task *task = batch->task;
    em_pair a = em_batch_pair(batch, task->a), b = em_batch_pair(batch, task->b);
    uint64_t *summand = trio->spare[0], sign = of.negates_u ? UINT64_MAX : 1;
    if (trio->place != 0) {
        em_words_mix(summand, em_last_component(trio, a), of.a_factor, em_last_component(trio, b),
                     of.b_factor, batch->count);
        return summand;
    }
    em_words_add(EM_RING_INTEGERS, summand, a.first, a.second, batch->count);
    em_words_add(EM_RING_INTEGERS, trio->message, b.first, b.second, batch->count);
    em_words_mix(summand, summand, of.a_factor * sign, trio->message, of.b_factor * sign,
                 batch->count);
    return summand;
}

/* Fills `u` and the field after it, over two turns. */
static bool feed_integer(em_batch *batch, field u, combination of)
{
    em_trio *trio = batch->trio;
    const uint64_t *summand = batch->round == 0 ? find_summand(batch, of) : NULL;
    feed_u(batch, u, summand);
    if (batch->round == 1)
        return true;
    field v = {u.slot + u.width, u.width};
    clear_field(batch, v);
    if (trio->place != 0)
        em_planes_slice(em_batch_slots(batch, v.slot, trio->place == 1 ? EM_SECOND : EM_FIRST),
                        v.width, summand, batch->count);
    return false;
}

static combination difference(const em_share_task *task)
{
    unsigned fraction = em_common_fraction(task->a, task->b);
    return (combination){em_share_scale(task->a, fraction), -em_share_scale(task->b, fraction),
                         false};
}

/* Every party knows a public operand, so it needs no message and no adder. */
static void feed_operand(em_batch *batch, field u, const em_share *operand, combination of)
{
    uint64_t *values = batch->trio->spare[0];
    if (!operand->shape.is_public) {
        feed_integer(batch, u, of);
    } else if (batch->round == 0) {
        const uint64_t *thirds = em_batch_pair(batch, operand).first;
        em_words_mix(values, thirds, 3 * of.a_factor, thirds, 3 * of.b_factor, batch->count);
        for (int c = EM_FIRST; c <= EM_SECOND; c++)
            em_planes_slice(em_batch_slots(batch, u.slot, c), BITS, values, batch->count);
    }
}

static bool feed_less(em_batch *batch)
{
    const em_share_task *task = batch->task;
    combination both = difference(task);
    feed_operand(batch, field_at(0, BITS), task->a, (combination){both.a_factor, 0, false});
    feed_operand(batch, field_at(2, BITS), task->b, (combination){0, -both.b_factor, false});
    return feed_integer(batch, field_at(4, BITS), both);
}

/* u + v is zero just when -u equals v. */
static bool feed_equal(em_batch *batch)
{
    combination both = difference(batch->task);
    both.negates_u = true;
    return feed_integer(batch, field_at(0, BITS), both);
}

static bool convert_flags(em_batch *batch)
{
    uint32_t slot = batch->task->schedule->first_output;
    return em_terms_of_bits(batch, (em_pair){em_batch_slots(batch, slot, EM_FIRST).words,
                                             em_batch_slots(batch, slot, EM_SECOND).words});
}

static void run(em_share_task task, em_circuit_name name)
{
    em_trio *trio = task.result->trio;
    em_share_task_run_circuit(trio, &task, em_circuit_get(&trio->circuits, name, task.bits, 0));
}

void em_shares_less(em_share *result, const em_share *a, const em_share *b)
{
    run((em_share_task){{feed_less, em_step_gates, convert_flags, em_step_reshare},
                        a,
                        b,
                        .result = result,
                        .bits = a->shape.is_public | b->shape.is_public << 1},
        EM_CIRCUIT_LESS);
}

void em_shares_equal(em_share *result, const em_share *a, const em_share *b)
{
    run(
        (em_share_task){
            {feed_equal, em_step_gates, convert_flags, em_step_reshare}, a, b, .result = result},
        EM_CIRCUIT_EQUAL);
}

static bool feed_low_bits(em_batch *batch)
{
    return feed_integer(batch, field_at(0, batch->task->bits), (combination){1, 0, false});
}

static bool store_bits(em_batch *batch)
{
    em_store_slots(batch, batch->task->result, batch->task->schedule->first_output);
    return true;
}

void em_shares_to_bits(em_share *result, const em_share *a)
{
    run((em_share_task){{feed_low_bits, em_step_gates, store_bits},
                        a,
                        a,
                        .result = result,
                        .bits = result->shape.width},
        EM_CIRCUIT_SUM);
}

/* Draws the result's x0 and x1, and feeds w into the first field. */
static bool feed_w(em_batch *batch)
{
    em_trio *trio = batch->trio;
    em_pair x = em_batch_pair(batch, batch->task->result);
    if (batch->round == 0 && trio->place != 2)
        em_trio_draw(trio, EM_FIRST, x.first, batch->count);
    if (batch->round == 0 && trio->place != 1)
        em_trio_draw(trio, EM_SECOND, x.second, batch->count);
    if (batch->round == 0 && trio->place == 0)
        em_words_mix(trio->spare[0], x.first, UINT64_MAX, x.second, UINT64_MAX, batch->count);
    feed_u(batch, field_at(0, BITS), trio->spare[0]);
    return batch->round == 1;
}

/* Places 1 and 2 each hold the one component of the output that the other lacks. */
static bool open_x2(em_batch *batch)
{
    em_trio *trio = batch->trio;
    field output = {batch->task->schedule->first_output, BITS};
    size_t words = words_of(batch, output);
    if (trio->place != 0 && batch->round == 0) {
        read_field(batch, output, trio->place == 1 ? EM_FIRST : EM_SECOND, trio->message);
        em_trio_send(trio, em_trio_partner(trio), trio->message, words);
    } else if (trio->place != 0) {
        em_trio_receive(trio, em_trio_partner(trio), trio->message, words);
        for (int c = EM_FIRST; c <= EM_SECOND; c++) {
            read_field(batch, output, c, trio->spare[0]);
            em_words_add(EM_RING_BITS, trio->message, trio->message, trio->spare[0], words);
        }
        em_planes_unslice(em_last_component(trio, em_batch_pair(batch, batch->task->result)),
                          batch->count, packed(batch, trio->message), BITS);
    }
    return batch->round == 1;
}

static bool feed_shift(em_batch *batch)
{
    feed_w(batch);
    return feed_integer(batch, field_at(1, BITS), (combination){1, 0, false});
}

void em_shares_shift(em_share *result, const em_share *a, unsigned bits)
{
    run((em_share_task){{feed_shift, em_step_gates, open_x2}, a, a, .result = result, .bits = bits},
        EM_CIRCUIT_SHIFT);
}

static bool load_bits(em_batch *batch)
{
    em_load_slots(batch, field_at(1, BITS).slot, batch->task->a);
    return true;
}

static bool convert_plane(em_batch *batch)
{
    return em_terms_of_bits(batch, em_batch_pair(batch, batch->task->a));
}

void em_shares_from_bits(em_share *result, const em_share *a)
{
    if (a->shape.width > 1) {
        run((em_share_task){{feed_w, load_bits, em_step_gates, open_x2},
                            a,
                            .result = result,
                            .bits = a->shape.width},
            EM_CIRCUIT_OFFSET);
        return;
    }
    em_share_task task = {{convert_plane, em_step_reshare},
                          a,
                          .result = result,
                          .batch_blocks = em_blocks_in_a_message(&result->shape)};
    em_share_task_run(result->trio, &task, result->held.count);
}
