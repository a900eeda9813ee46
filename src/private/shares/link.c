#include "private/shares/link.h"

#include "private/shares/store.h"

void em_trio_start_call(em_trio *trio)
{
    trio->is_calling = true;
    /* Parties that have strayed into different calls must not use one mask in two ways. */
    for (int party = 0; party < trio->federation->parties; party++)
        trio->next_block[party] = em_call_first_block(trio->federation);
}

/* The key is the lane's own, the stream is the call's own, and the position only grows. */
void em_trio_draw_with(em_trio *trio, int party, uint64_t *words, size_t count)
{
    size_t bytes = count * sizeof *words;
    em_keystream_read(em_call_key(trio->federation, party), em_call_stream(trio->federation),
                      trio->next_block[party], words, bytes);
    trio->next_block[party] += (bytes + EM_KEYSTREAM_BLOCK_BYTES - 1) / EM_KEYSTREAM_BLOCK_BYTES;
}

void em_trio_lack_memory(em_trio *trio)
{
    trio->lacks_memory = true;
    if (trio->is_calling)
        em_call_fail(trio->federation, MPI_ERR_NO_MEM, &(em_error){"out of memory"});
}

void em_trio_pool(em_trio *trio, uint64_t *words, size_t count)
{
    if (trio->federation->ranks > 1)
        MPI_Allreduce_c(MPI_IN_PLACE, words, (MPI_Count)count, MPI_UINT64_T, MPI_SUM,
                        trio->federation->comm);
}

uint64_t *em_trio_take_together(em_trio *trio, size_t count)
{
    uint64_t *words = em_store_take(count), failures = !words;
    em_trio_pool(trio, &failures, 1);
    if (failures == 0)
        return words;
    em_store_give(words, count);
    em_trio_lack_memory(trio);
    return NULL;
}
