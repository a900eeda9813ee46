/* Truncation and conversion both see a secret as two parts: u, which place 0 knows, and v, which
 * places 1 and 2 know. What they want is A(u) + B(v) + c(u) D(v), where c is one bit. Place 0
 * splits c between the other two, and then each place has a term. */
#include "private/shares/protocols/reshare.h"

#include "base/vectorise.h"
#include "private/shares/encoding.h"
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

/* On place 0, `parts` holds c and is used up. Place 2 gets its part there. */
static void split(em_trio *trio, uint64_t *parts, size_t count)
{
    if (trio->place == 0) {
        em_trio_draw(trio, EM_FIRST, trio->message, count);
        em_words_subtract(EM_RING_INTEGERS, parts, parts, trio->message, count);
        em_trio_send(trio, trio->members[1], parts, count);
    } else if (trio->place == 2) {
        em_trio_draw(trio, EM_SECOND, parts, count);
    }
}

/* Place 1 gets its part a turn later. */
static void finish_split(em_trio *trio, uint64_t *parts, size_t count)
{
    if (trio->place == 1)
        em_trio_receive(trio, trio->members[0], parts, count);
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
        split(trio, z.second, batch->count);
        return false;
    }
    finish_split(trio, z.second, batch->count);
    if (trio->place != 0) {
        em_trio_receive(trio, em_trio_partner(trio), trio->message, batch->count);
        truncate_v(z, trio->message, batch->count, batch->task->bits,
                   -(uint64_t)(trio->place == 1));
    }
    return true;
}

/* The bit is c + d - 2cd, where c is the XOR of components 0 and 1, and d is component 2. */
EM_VECTORISED static void convert_u(em_pair z, em_pair plane, size_t count)
{
    for (size_t block = 0; block * 64 < count; block++) {
        uint64_t c = plane.first[block] ^ plane.second[block];
        em_pair out = em_pair_at(z, block * 64);
        size_t end = count - block * 64 < 64 ? count - block * 64 : 64;
        EM_INDEPENDENT
        for (size_t i = 0; i < end; i++)
            out.first[i] = out.second[i] = c >> i & 1;
    }
}

EM_VECTORISED static void convert_v(em_pair z, const uint64_t *plane, size_t count, uint64_t with_b)
{
    for (size_t block = 0; block * 64 < count; block++) {
        uint64_t word = plane[block];
        em_pair out = em_pair_at(z, block * 64);
        size_t end = count - block * 64 < 64 ? count - block * 64 : 64;
        EM_INDEPENDENT
        for (size_t i = 0; i < end; i++) {
            uint64_t d = word >> i & 1;
            out.first[i] = (d & with_b) - 2 * (out.second[i] & -d);
        }
    }
}

bool em_terms_of_bits(em_batch *batch, em_pair plane)
{
    em_trio *trio = batch->trio;
    em_pair z = em_batch_pair(batch, batch->task->result);
    if (batch->round == 0) {
        if (trio->place == 0)
            convert_u(z, plane, batch->count);
        split(trio, z.second, batch->count);
        return false;
    }
    finish_split(trio, z.second, batch->count);
    if (trio->place != 0)
        convert_v(z, em_last_component(trio, plane), batch->count, trio->place == 1);
    return true;
}
