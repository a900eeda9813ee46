/* Evaluating a task's schedule. The slots are in the batch's scratch: each has its first
 * component's word for every block, and then its second's. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_GATES_H
#define EM_PRIVATE_SHARES_PROTOCOLS_GATES_H

#include "private/shares/protocols/task.h"

/* One component of consecutive slots. */
static inline em_planes em_batch_slots(const em_batch *batch, uint32_t slot, int component)
{
    size_t blocks = em_blocks_of(batch->count);
    return (em_planes){batch->scratch + (2 * (size_t)slot + component) * blocks, 2 * blocks, 1};
}

/* Sizes the task's batches for `schedule`, and runs it. NULL counts as a lack of memory. */
void em_share_task_run_circuit(em_trio *trio, em_share_task *task, const em_schedule *schedule);

/* From the input slots to the output slots: one round for each level, one bit for each AND. */
em_batch_step em_step_gates;

/* Between a vector of bits and the slots from `slot` on. */
void em_load_slots(em_batch *batch, uint32_t slot, const em_share *bits);
void em_store_slots(em_batch *batch, em_share *bits, uint32_t slot);

/* The vectors' widths must add up to the schedule's inputs and outputs. */
void em_shares_evaluate(const em_schedule *schedule, int input_count, em_share *const inputs[],
                        int output_count, em_share *const outputs[]);

#endif
