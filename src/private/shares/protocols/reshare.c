/* Truncation sees a secret as two parts: u, which place 0 knows, and v, which places 1 and 2 know.
 * What it wants is A(u) + B(v) + c(u) D(v), where c is one bit. Place 0 deals c to the other two,
 * and then each place has a term. */
#include "private/shares/protocols/reshare.h"

#include "base/vectorise.h"
#include "private/shares/encoding.h"
#include "private/shares/protocols/dealing.h"
#include "private/shares/zero_shares.h"

bool em_step_reshare(em_batch *batch)
{
    const em_share *result = batch->task->result;
    em_pair z = em_batch_pair(batch, result);
    size_t words = em_batch_words(batch, result);
    if (batch->round == 1) {
        em_trio_receive(batch->trio, em_trio_next(batch->trio), z.second, words);
        return true;
    }
    em_add_zero_shares(batch->trio, result->shape.ring, z.first, words);
    em_trio_send(batch->trio, em_trio_previous(batch->trio), z.first, words);
    return false;
}

/* An offset makes u + v less than 2^63. Then the sum wraps just when the top bit c of u or d of v
 * is set, that is c + d - cd times. Rounding u up and v down is off by less than one. */
#define OFFSET ((uint64_t)1 << EM_FIXED_BITS)

EM_VECTORISED static void truncate_u(em_pair z, size_t count, unsigned bits)
{
    EM_INDEPENDENT
    for (size_t i = 0; i < count; i++) {
        uint64_t u = z.first[i] + OFFSET, c = u >> 63;
        z.first[i] = (u >> bits) + (u << (64 - bits) != 0) - (c << (64 - bits)) - (OFFSET >> bits);
        z.second[i] = c;
    }
}

/* B belongs in the term of only one place, where `with_b` is all ones. */
EM_VECTORISED static void truncate_v(em_pair z, const uint64_t *other, size_t count, unsigned bits,
                                     uint64_t with_b)
{
    EM_INDEPENDENT
    for (size_t i = 0; i < count; i++) {
        uint64_t v = z.first[i] + other[i], d = v >> 63;
        z.first[i] =
            (((v >> bits) - (d << (64 - bits))) & with_b) + ((z.second[i] & -d) << (64 - bits));
    }
}

bool em_step_truncate(em_batch *batch)
{
    em_trio *trio = batch->trio;
    em_pair z = em_batch_pair(batch, batch->task->result);
    if (batch->round == 0) {
        em_add_zero_shares(trio, EM_RING_INTEGERS, z.first, batch->count);
        if (trio->place == 0)
            truncate_u(z, batch->count, batch->task->bits);
        else
            em_trio_send(trio, em_trio_partner(trio), z.first, batch->count);
        em_deal(trio, EM_RING_INTEGERS, z.second, batch->count);
        return false;
    }
    em_finish_deal(trio, z.second, batch->count);
    if (trio->place != 0) {
        em_trio_receive(trio, em_trio_partner(trio), trio->message, batch->count);
        truncate_v(z, trio->message, batch->count, batch->task->bits,
                   -(uint64_t)(trio->place == 1));
    }
    return true;
}
