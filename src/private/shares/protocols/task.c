#include "private/shares/protocols/task.h"

#include <string.h>

#include "base/bytes.h"
#include "private/shares/store.h"

/* Where a batch needs more than this, fewer are under way. */
#define USUAL_SCRATCH_WORDS ((size_t)128 << 10)

void em_batch_pace(const em_batch *batch, size_t words)
{
    /* Any less, and parties that send in a ring could all wait here for each other. */
    size_t most = words > EM_TRIO_WORDS ? words : EM_TRIO_WORDS;
    em_call_drain(batch->trio->federation, 2 * batch->trio->batches * most * sizeof(uint64_t));
}

/* Returns true if the batch is finished. */
static bool take_turn(em_batch *batch)
{
    for (; batch->task->steps[batch->step]; batch->step++, batch->round = 0) {
        if (!batch->task->steps[batch->step](batch)) {
            batch->round++;
            return false;
        }
    }
    return true;
}

void em_share_task_run(em_trio *trio, const em_share_task *task, size_t elements)
{
    if (elements == 0)
        return;
    size_t blocks = em_min_size(task->batch_blocks, em_blocks_of(elements));
    size_t each = blocks * EM_BLOCK_ELEMENTS, scratch_each = blocks * task->scratch_words;
    size_t count = em_min_size((elements + each - 1) / each, trio->batches);
    while (count > 1 && count * scratch_each > trio->batches * USUAL_SCRATCH_WORDS)
        count--;
    uint64_t *scratch = em_store_take(count * scratch_each);
    if (!scratch) {
        em_trio_lack_memory(trio);
        return;
    }

    em_batch batches[EM_TRIO_MOST_BATCHES];
    memset(batches, 0, count * sizeof *batches);
    size_t started = 0, finished = 0;
    for (size_t i = 0; finished < elements; i = (i + 1) % count) {
        if (em_call_has_failed(trio->federation))
            break;
        em_batch *batch = &batches[i];
        while (batch->count == 0 ? started < elements : take_turn(batch)) {
            finished += batch->count;
            *batch = (em_batch){.task = task,
                                .trio = trio,
                                .first = started,
                                .count = em_min_size(each, elements - started),
                                .scratch = scratch + i * scratch_each};
            started += batch->count;
        }
    }
    em_store_give(scratch, count * scratch_each);
}
