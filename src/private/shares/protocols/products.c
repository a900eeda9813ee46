#include "private/shares/protocols/products.h"

#include "private/shares/protocols/reshare.h"

/* `find_terms` is NULL if the result already has them. */
static void run_product(em_share_task task, em_batch_step *find_terms)
{
    const em_shape *shape = &task.result->shape;
    em_batch_step **step = task.steps;
    if (find_terms)
        *step++ = find_terms;
    if (task.bits)
        *step++ = em_step_truncate;
    *step = em_step_reshare;
    task.batch_blocks = em_blocks_in_a_message(shape);
    em_share_task_run(task.result->trio, &task, task.result->held.count);
}

static em_share_task product_of(em_share *result, const em_share *a, const em_share *b)
{
    return (em_share_task){.a = a,
                           .b = b,
                           .result = result,
                           .bits = a->shape.fraction + b->shape.fraction - result->shape.fraction};
}

static bool find_product_terms(em_batch *batch)
{
    const em_share_task *task = batch->task;
    em_product_terms(task->result->shape.ring, em_batch_pair(batch, task->result).first,
                     em_batch_pair(batch, task->a), em_batch_pair(batch, task->b),
                     em_batch_words(batch, task->result));
    return true;
}

void em_shares_multiply(em_share *result, const em_share *a, const em_share *b)
{
    run_product(product_of(result, a, b), find_product_terms);
}

/* b + c (a - b) */
static bool find_select_terms(em_batch *batch)
{
    const em_share_task *task = batch->task;
    uint64_t a_scale = em_share_scale(task->a, task->result->shape.fraction);
    uint64_t b_scale = em_share_scale(task->b, task->result->shape.fraction);
    em_pair a = em_batch_pair(batch, task->a), b = em_batch_pair(batch, task->b);
    em_pair difference = {batch->trio->spare[0], batch->trio->spare[1]};
    uint64_t *terms = em_batch_pair(batch, task->result).first;
    em_words_mix(difference.first, a.first, a_scale, b.first, -b_scale, batch->count);
    em_words_mix(difference.second, a.second, a_scale, b.second, -b_scale, batch->count);
    em_product_terms(EM_RING_INTEGERS, terms, em_batch_pair(batch, task->c), difference,
                     batch->count);
    em_words_mix(terms, terms, 1, b.first, b_scale, batch->count);
    return true;
}

void em_shares_select(em_share *result, const em_share *flags, const em_share *if_true,
                      const em_share *if_false)
{
    run_product((em_share_task){.a = if_true, .b = if_false, .c = flags, .result = result},
                find_select_terms);
}

void em_shares_dot(em_share *result, const em_share *a, const em_share *b)
{
    uint64_t term = em_dot_term(a->words, b->words, a->held.count);
    em_trio_pool(result->trio, &term, 1);
    if (result->held.count)
        *result->words.first = term;
    run_product(product_of(result, a, b), NULL);
}

void em_shares_matmul(em_share *result, const em_share *a, const em_share *b, em_dimensions size)
{
    em_matrix_terms(result, a, b, size);
    run_product(product_of(result, a, b), NULL);
}
