/* An integer is u + v, where place 0 knows u = x0 + x1 and the other two know v = x2. The bits of v
 * are shared as they stand, and place 0 shares those of u with one message. A circuit adds them.
 *
 * The way back is for the holders of x0 and x1 to draw them. The circuit adds w = -(x0 + x1) to its
 * result, and that sum, which is uniform to them, is opened to places 1 and 2 as x2. */
#include "private/shares/protocols/compare.h"

#include <string.h>

#include "private/shares/protocols/dealing.h"
#include "private/shares/protocols/gates.h"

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

/* u + v is zero just when -u equals v. */
static bool feed_difference(em_batch *batch)
{
    const em_share *a = batch->task->a, *b = batch->task->b;
    unsigned fraction = em_common_fraction(a, b);
    return feed_integer(
        batch, field_at(0, BITS),
        (combination){em_share_scale(a, fraction), -em_share_scale(b, fraction), true});
}

static bool feed_both(em_batch *batch)
{
    feed_integer(batch, field_at(0, BITS), (combination){1, 0, false});
    return feed_integer(batch, field_at(2, BITS), (combination){0, 1, false});
}

static bool convert_flags(em_batch *batch)
{
    uint32_t slot = batch->task->schedule->first_output;
    return em_convert_plane(batch, (em_pair){em_batch_slots(batch, slot, EM_FIRST).words,
                                             em_batch_slots(batch, slot, EM_SECOND).words});
}

static void run(em_share_task task, em_circuit_name name)
{
    em_trio *trio = task.result->trio;
    em_share_task_run_circuit(trio, &task, em_circuit_get(&trio->circuits, name, task.bits, 0));
}

static void compare_mixed(em_share *result, const em_share *a, const em_share *b,
                          em_circuit_name name)
{
    run((em_share_task){{feed_both, em_step_gates, convert_flags},
                        a->shape.fraction ? a : b,
                        a->shape.fraction ? b : a,
                        .result = result,
                        .bits = em_common_fraction(a, b)},
        name);
}

void em_shares_less_mixed(em_share *result, const em_share *a, const em_share *b)
{
    compare_mixed(result, a, b, a->shape.fraction ? EM_CIRCUIT_BELOW : EM_CIRCUIT_ABOVE);
}

void em_shares_equal(em_share *result, const em_share *a, const em_share *b)
{
    const em_share *integers = a->shape.fraction ? b : a;
    if (a->shape.fraction != b->shape.fraction && integers->shape.fit != EM_FIT_ALL)
        compare_mixed(result, a, b, EM_CIRCUIT_LEVEL);
    else
        run(
            (em_share_task){
                {feed_difference, em_step_gates, convert_flags}, a, b, .result = result},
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
    if (batch->round == 0)
        em_draw_result(batch);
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
    return em_convert_plane(batch, em_batch_pair(batch, batch->task->a));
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
    em_share_task task = {{convert_plane},
                          a,
                          .result = result,
                          .batch_blocks = em_blocks_in_a_message(&result->shape)};
    em_share_task_run(result->trio, &task, result->held.count);
}
