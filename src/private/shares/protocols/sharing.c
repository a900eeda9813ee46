#include "private/shares/protocols/sharing.h"

#include <string.h>

#include "private/shares/encoding.h"
#include "private/shares/protocols/reshare.h"

typedef struct {
    int party;
    void *data;
} other_end;

/* An owner outside the trio: places 1 and 2 draw their terms with it, and place 0 gets the rest. */
static bool deal_terms(em_batch *batch)
{
    em_trio *trio = batch->trio;
    const em_shape *shape = &batch->task->result->shape;
    const other_end *owner = batch->task->details;
    uint64_t *terms = (uint64_t *)owner->data + em_shape_words(shape, batch->first);
    size_t words = em_shape_words(shape, batch->count);
    for (int place = 1; place < 3; place++) {
        em_trio_draw_with(trio, trio->members[place], batch->scratch, words);
        em_words_subtract(shape->ring, terms, terms, batch->scratch, words);
    }
    em_trio_send(trio, trio->members[0], terms, words);
    em_batch_pace(batch, words);
    return true;
}

/* An owner in the trio has its values as its term, and the others' terms are zero. */
static bool take_terms(em_batch *batch)
{
    em_trio *trio = batch->trio;
    int owner = ((const other_end *)batch->task->details)->party;
    uint64_t *terms = em_batch_pair(batch, batch->task->result).first;
    size_t words = em_batch_words(batch, batch->task->result);
    if (owner == trio->federation->party)
        return true;
    if (owner == em_trio_next(trio) || owner == em_trio_previous(trio))
        memset(terms, 0, words * sizeof *terms);
    else if (trio->place == 0)
        em_trio_receive(trio, owner, terms, words);
    else
        em_trio_draw_with(trio, owner, terms, words);
    return true;
}

void em_shares_input(em_share *result, int owner, uint64_t *own)
{
    em_trio *trio = result->trio;
    em_share_task task = {.steps = {take_terms, em_step_reshare},
                          .result = result,
                          .details = &(other_end){owner, own},
                          .batch_blocks = em_blocks_in_a_message(&result->shape)};
    if (trio->place == EM_OUTSIDE) {
        if (owner != trio->federation->party)
            return;
        task.steps[0] = deal_terms;
        task.steps[1] = NULL;
        task.scratch_words = result->shape.width;
    }
    em_share_task_run(trio, &task, result->held.count);
}

static bool is_told(int to, int party)
{
    return to == EMPICH_ALL || to == party;
}

static bool is_member(const em_trio *trio, int party)
{
    return party == trio->members[0] || party == trio->members[1] || party == trio->members[2];
}

/* A member lacks the next one's second component. A party outside gets x0 + x1 from place 0, and x2
 * from place 1. */
static bool send_components(em_batch *batch)
{
    em_trio *trio = batch->trio;
    const em_share *vector = batch->task->a;
    int to = ((const other_end *)batch->task->details)->party;
    if (batch->round == 1 || trio->place == EM_OUTSIDE)
        return true;
    em_pair x = em_batch_pair(batch, vector);
    size_t words = em_batch_words(batch, vector);
    if (is_told(to, em_trio_previous(trio)))
        em_trio_send(trio, em_trio_previous(trio), x.second, words);
    for (int party = 0; party < trio->federation->parties && trio->place < 2; party++) {
        if (!is_told(to, party) || is_member(trio, party))
            continue;
        if (trio->place == 0)
            em_words_add(vector->shape.ring, batch->scratch, x.first, x.second, words);
        em_trio_send(trio, party, trio->place == 0 ? batch->scratch : x.second, words);
    }
    em_batch_pace(batch, words);
    return false;
}

static bool add_components(em_batch *batch)
{
    em_trio *trio = batch->trio;
    const em_share *vector = batch->task->a;
    const other_end *receiver = batch->task->details;
    if (!is_told(receiver->party, trio->federation->party))
        return true;
    em_ring ring = vector->shape.ring;
    size_t words = em_batch_words(batch, vector);
    uint64_t *sum = batch->scratch;
    if (trio->place == EM_OUTSIDE) {
        em_trio_receive(trio, trio->members[0], sum, words);
        em_trio_receive(trio, trio->members[1], sum + words, words);
        em_words_add(ring, sum, sum, sum + words, words);
    } else {
        em_pair x = em_batch_pair(batch, vector);
        em_trio_receive(trio, em_trio_next(trio), sum, words);
        em_words_add(ring, sum, sum, x.first, words);
        em_words_add(ring, sum, sum, x.second, words);
    }
    em_plain_decode(receiver->data, (em_range){vector->held.first + batch->first, batch->count},
                    &vector->shape, sum);
    return true;
}

void em_shares_reveal(const em_share *vector, int to, void *values)
{
    em_share_task task = {.steps = {send_components, add_components},
                          .a = vector,
                          .details = &(other_end){to, values},
                          .batch_blocks = em_blocks_in_a_message(&vector->shape),
                          .scratch_words = 2 * (size_t)vector->shape.width};
    em_share_task_run(vector->trio, &task, vector->held.count);
}
