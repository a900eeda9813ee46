/* Places 1 and 2 compute on halves, which XOR to each wire. Place 0 deals them what they need, and
 * receives nothing, so it runs ahead.
 *
 * A run of bits generates a carry, or passes one on. For a run of two bits, both are linear in u0,
 * u1 and u0 u1 to those who know v. Then five levels each join neighbouring runs, with two ANDs.
 * For an AND, the two open its inputs under masks, and place 0 deals the product of the masks.
 *
 * A row has a word for each sum and block. Rows lie in bit-reversed order, so at every level the
 * lower runs are the first half and the upper runs the second. */
#include "private/shares/protocols/carries.h"

#include <string.h>

#include "base/vectorise.h"
#include "private/shares/protocols/dealing.h"

enum { BITS = 64, RUNS = BITS / 2, LEVELS = 5 };
enum { MASK_ROWS = 3 * RUNS / 2, ROWS = BITS + MASK_ROWS + RUNS };

/* A batch is as long as lets a level's masks, and one sum's planes, fit a message. Shorter ones are
 * slower, for all that they fit the cache: each turn costs system calls. */
enum { ROW_WORDS = EM_TRIO_WORDS / MASK_ROWS, MOST_BLOCKS = EM_TRIO_WORDS / BITS };

typedef struct {
    size_t blocks, row;
    uint64_t *generates, *passes; /* at first, the summands' even and odd bits */
    uint64_t *masks, *products;   /* halves, or on place 0 the whole */
    uint64_t *plane;
} workspace;

static workspace workspace_of(const em_batch *batch)
{
    const em_carries *how = batch->task->details;
    size_t blocks = em_blocks_of(batch->count), row = how->sums * blocks;
    uint64_t *words = batch->scratch;
    return (workspace){.blocks = blocks,
                       .row = row,
                       .generates = words,
                       .passes = words + RUNS * row,
                       .masks = words + BITS * row,
                       .products = words + (BITS + MASK_ROWS) * row,
                       .plane = words + ROWS * row};
}

static size_t reversed(size_t bit)
{
    static const uint8_t three[] = {0, 4, 2, 6, 1, 5, 3, 7};
    return (size_t)three[bit % 8] * 8 + three[bit / 8];
}

void em_carries_feed(em_batch *batch, unsigned sum, const uint64_t *summands)
{
    workspace w = workspace_of(batch);
    uint64_t *planes = batch->trio->message;
    em_planes_slice((em_planes){planes, w.blocks, 1}, BITS, summands, batch->count);
    for (size_t bit = 0; bit < BITS; bit++)
        memcpy(w.generates + reversed(bit) * w.row + sum * w.blocks, planes + bit * w.blocks,
               w.blocks * sizeof *planes);
}

/* From v's bits and halves of u's. What depends on v alone goes where `with_v` is all ones. */
EM_VECTORISED static void start_runs(workspace w, uint64_t *const u[3], uint64_t with_v)
{
    const uint64_t *u0 = u[0], *u1 = u[1], *both = u[2];
    EM_INDEPENDENT
    for (size_t i = 0; i < RUNS * w.row; i++) {
        uint64_t v0 = w.generates[i], v1 = w.passes[i];
        w.generates[i] = (u1[i] & v1) ^ (both[i] & v0) ^ (u0[i] & v0 & v1);
        w.passes[i] = both[i] ^ (u1[i] & v0) ^ (u0[i] & v1) ^ (v0 & v1 & with_v);
    }
}

/* Each place works in just one of the two turns. */
static bool deal_runs(em_batch *batch)
{
    em_trio *trio = batch->trio;
    if (batch->round != (trio->place == 1))
        return batch->round == 1;
    const em_carries *how = batch->task->details;
    workspace w = workspace_of(batch);
    size_t count = RUNS * w.row;
    /* Nothing else holds place 0 back. Place 1 can take its queue with no more from it. */
    if (trio->place == 0 && batch->first > 0)
        em_call_drain(trio->federation, 4 * sizeof trio->message);
    how->prepare(batch, w.plane);
    if (trio->place == 0)
        em_words_multiply(EM_RING_BITS, w.masks, w.generates, w.passes, UINT64_MAX, count);
    uint64_t *const whole[] = {w.generates, w.passes, w.masks};
    uint64_t *const halves[] = {trio->spare[0], trio->spare[1], trio->message};
    for (int i = 0; i < 3; i++) {
        em_deal(trio, EM_RING_BITS, trio->place == 0 ? whole[i] : halves[i], count);
        em_finish_deal(trio, halves[i], count);
    }
    if (trio->place != 0)
        start_runs(w, halves, -(uint64_t)(trio->place == 1));
    return batch->round == 1;
}

/* Places 1 and 2 each draw a half with place 0, which keeps the whole. */
static void draw_masks(em_trio *trio, uint64_t *masks, size_t count)
{
    em_trio_draw(trio, trio->place == 1 ? EM_FIRST : EM_SECOND, masks, count);
    if (trio->place == 0) {
        em_trio_draw(trio, EM_FIRST, trio->message, count);
        em_words_add(EM_RING_BITS, masks, masks, trio->message, count);
    }
}

/* A level opens whether the lower runs generate, whether they pass, and whether the upper runs
 * pass, in that order. No carry comes into the lowest run, so its row of passes is left out. */
typedef struct {
    size_t runs, passing, words;
} level;

static level level_of(workspace w, unsigned number)
{
    size_t runs = ((size_t)RUNS / 2 >> number) * w.row;
    return (level){runs, runs - w.row, 3 * runs - w.row};
}

static void open_level(em_trio *trio, workspace w, level l)
{
    const uint64_t *upper = w.masks + l.runs + l.passing;
    draw_masks(trio, w.masks, l.words);
    if (trio->place == 0) {
        em_words_multiply(EM_RING_BITS, w.products, w.masks, upper, UINT64_MAX, l.runs);
        em_words_multiply(EM_RING_BITS, w.products + l.runs, w.masks + l.runs, upper + w.row,
                          UINT64_MAX, l.passing);
    } else {
        em_words_add(EM_RING_BITS, trio->message, w.masks, w.generates, l.runs);
        em_words_add(EM_RING_BITS, trio->message + l.runs, w.masks + l.runs, w.passes + w.row,
                     l.passing + l.runs);
        em_trio_send(trio, em_trio_partner(trio), trio->message, l.words);
    }
    em_deal(trio, EM_RING_BITS, w.products, l.runs + l.passing);
}

/* This place's halves of wires and of their masks, and the partner's masked halves. */
typedef struct {
    uint64_t *half;
    const uint64_t *mask, *theirs;
} opened;

/* With masks a and b, x y = x (y + b) + (x + a) b + a b. It replaces y. */
EM_VECTORISED static void and_into(opened y, opened x, const uint64_t *products, size_t count)
{
    EM_INDEPENDENT
    for (size_t i = 0; i < count; i++)
        y.half[i] = (x.half[i] & (y.half[i] ^ y.mask[i] ^ y.theirs[i])) ^
                    ((x.half[i] ^ x.mask[i] ^ x.theirs[i]) & y.mask[i]) ^ products[i];
}

static void close_level(em_trio *trio, workspace w, level l)
{
    const uint64_t *theirs = trio->message;
    size_t upper = l.runs + l.passing;
    em_trio_receive(trio, em_trio_partner(trio), trio->message, l.words);
    em_finish_deal(trio, w.products, upper);
    and_into((opened){w.generates, w.masks, theirs},
             (opened){w.passes + l.runs, w.masks + upper, theirs + upper}, w.products, l.runs);
    em_words_add(EM_RING_BITS, w.generates, w.generates, w.generates + l.runs, l.runs);
    upper += w.row;
    and_into((opened){w.passes + w.row, w.masks + l.runs, theirs + l.runs},
             (opened){w.passes + l.runs + w.row, w.masks + upper, theirs + upper},
             w.products + l.runs, l.passing);
}

static bool join_runs(em_batch *batch)
{
    workspace w = workspace_of(batch);
    if (batch->round > 0 && batch->trio->place != 0)
        close_level(batch->trio, w, level_of(w, batch->round - 1));
    if (batch->round < LEVELS)
        open_level(batch->trio, w, level_of(w, batch->round));
    return batch->round == LEVELS;
}

/* Opens the carries' XOR under a mask, which place 0 adds to its own bit. */
static bool convert_carries(em_batch *batch)
{
    em_trio *trio = batch->trio;
    workspace w = workspace_of(batch);
    if (batch->round == 0) {
        draw_masks(trio, w.masks, w.blocks);
        if (trio->place != 0) {
            for (size_t at = 0; at < w.row; at += w.blocks)
                em_words_add(EM_RING_BITS, w.masks, w.masks, w.generates + at, w.blocks);
            em_trio_send(trio, em_trio_partner(trio), w.masks, w.blocks);
        }
        em_words_add(EM_RING_BITS, w.plane, w.plane, w.masks, w.blocks);
    } else if (batch->round == 1 && trio->place != 0) {
        em_trio_receive(trio, em_trio_partner(trio), trio->message, w.blocks);
        em_words_add(EM_RING_BITS, w.plane, w.plane, trio->message, w.blocks);
    }
    return em_convert_parts(batch, w.plane);
}

void em_shares_carries(em_share *result, const em_share *a, const em_share *b, em_carries *how)
{
    em_share_task task = {{deal_runs, join_runs, convert_carries},
                          a,
                          b,
                          .result = result,
                          .details = how,
                          .batch_blocks = em_min_size(ROW_WORDS / how->sums / 8 * 8, MOST_BLOCKS),
                          .scratch_words = ROWS * how->sums + 1};
    em_share_task_run(result->trio, &task, result->held.count);
}
