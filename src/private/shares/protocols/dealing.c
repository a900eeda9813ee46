#include "private/shares/protocols/dealing.h"

#include "base/vectorise.h"

void em_deal(em_trio *trio, em_ring ring, uint64_t *words, size_t count)
{
    if (trio->place == 0) {
        em_trio_draw(trio, EM_FIRST, trio->message, count);
        em_words_subtract(ring, words, words, trio->message, count);
        em_trio_send(trio, trio->members[1], words, count);
    } else if (trio->place == 2) {
        em_trio_draw(trio, EM_SECOND, words, count);
    }
}

void em_finish_deal(em_trio *trio, uint64_t *words, size_t count)
{
    if (trio->place == 1)
        em_trio_receive(trio, trio->members[0], words, count);
}

void em_draw_result(em_batch *batch)
{
    em_pair x = em_batch_pair(batch, batch->task->result);
    if (batch->trio->place != 2)
        em_trio_draw(batch->trio, EM_FIRST, x.first, batch->count);
    if (batch->trio->place != 1)
        em_trio_draw(batch->trio, EM_SECOND, x.second, batch->count);
}

EM_VECTORISED static void spread_bits(uint64_t *restrict out, const uint64_t *restrict plane,
                                      size_t count)
{
    for (size_t block = 0; block * 64 < count; block++, out += 64)
        for (size_t i = 0, end = em_min_size(count - block * 64, 64); i < end; i++)
            out[i] = plane[block] >> i & 1;
}

/* c XOR d is d + (1 - 2d) c. The first term goes where `with_d` is all ones. */
EM_VECTORISED static void find_halves(uint64_t *c, const uint64_t *d, const uint64_t *drawn,
                                      uint64_t with_d, size_t count)
{
    EM_INDEPENDENT
    for (size_t i = 0; i < count; i++)
        c[i] = (d[i] & with_d) + c[i] - 2 * (c[i] & -d[i]) - drawn[i];
}

/* Place 0 deals its bit c. The other two, whose bit is d, then swap their halves of x2. */
bool em_convert_parts(em_batch *batch, const uint64_t *plane)
{
    em_trio *trio = batch->trio;
    size_t count = batch->count;
    em_pair x = em_batch_pair(batch, batch->task->result);
    uint64_t *bits = trio->spare[1], *half = em_last_component(trio, x);
    if (batch->round == 0) {
        if (trio->place == 0 && batch->first > 0)
            em_batch_pace(batch, count);
        if (trio->place == 0)
            spread_bits(bits, plane, count);
        em_deal(trio, EM_RING_INTEGERS, trio->place == 0 ? bits : half, count);
        em_draw_result(batch);
    } else if (batch->round == 1 && trio->place != 0) {
        em_finish_deal(trio, half, count);
        spread_bits(bits, plane, count);
        find_halves(half, bits, trio->place == 1 ? x.first : x.second,
                    -(uint64_t)(trio->place == 1), count);
        em_trio_send(trio, em_trio_partner(trio), half, count);
    } else if (trio->place != 0) {
        em_trio_receive(trio, em_trio_partner(trio), trio->message, count);
        em_words_add(EM_RING_INTEGERS, half, half, trio->message, count);
    }
    return batch->round == 2;
}

bool em_convert_plane(em_batch *batch, em_pair plane)
{
    em_trio *trio = batch->trio;
    if (trio->place != 0)
        return em_convert_parts(batch, em_last_component(trio, plane));
    em_words_add(EM_RING_BITS, trio->spare[0], plane.first, plane.second,
                 em_blocks_of(batch->count));
    return em_convert_parts(batch, trio->spare[0]);
}
