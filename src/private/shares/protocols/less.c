/* A number is u + v, where place 0 knows u and the other two know v. A constant is all in v.
 *
 * Fixed-point numbers are small enough that the sign of a - b decides, which takes one carry.
 * Integers are first made unsigned. Then a - b borrows just when an odd number of these hold: the
 * sum for a carries, that for b, that for a - b, the u's borrow, and the v's borrow. */
#include "private/shares/protocols/less.h"

#include <string.h>

#include "base/vectorise.h"
#include "private/shares/encoding.h"
#include "private/shares/protocols/carries.h"
#include "private/shares/protocols/compare.h"

#define TOP ((uint64_t)1 << 63)

/* Secrets decide whether the comparison is in fixed point. */
static unsigned fraction_of(const em_share *a, const em_share *b)
{
    return (a->shape.is_public ? b : a)->shape.fraction;
}

/* A constant of the other kind becomes one that compares alike. Fixed point is rounded `up` on the
 * right side, and down on the left. An integer stops at the end of the fixed-point range. */
static void change_kind(uint64_t *values, size_t count, unsigned from, unsigned to, bool up)
{
    int64_t limit = (int64_t)1 << (EM_FIXED_BITS - to), extra = up ? ((int64_t)1 << from) - 1 : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)values[i];
        if (from)
            value = (int64_t)(values[i] + (uint64_t)extra) >> from;
        else
            value = value > limit ? limit : value < -limit ? -limit : value;
        values[i] = (uint64_t)value << to;
    }
}

static uint64_t *find_summands(em_batch *batch, bool is_right)
{
    em_trio *trio = batch->trio;
    const em_share *operand = is_right ? batch->task->b : batch->task->a;
    em_pair x = em_batch_pair(batch, operand);
    uint64_t *out = trio->spare[is_right];
    unsigned fraction = fraction_of(batch->task->a, batch->task->b);
    if (operand->shape.is_public) {
        em_words_mix(out, x.first, trio->place == 0 ? 0 : 3, x.first, 0, batch->count);
        if (operand->shape.fraction != fraction)
            change_kind(out, batch->count, operand->shape.fraction, fraction, is_right);
    } else if (trio->place == 0) {
        em_words_add(EM_RING_INTEGERS, out, x.first, x.second, batch->count);
    } else {
        memcpy(out, em_last_component(trio, x), batch->count * sizeof *out);
    }
    return out;
}

/* Replaces `a` with the lower 63 bits of a - b, moved up. The top bits go to `plane`. */
EM_VECTORISED static void split_signs(uint64_t *plane, uint64_t *restrict a,
                                      const uint64_t *restrict b, size_t count)
{
    for (size_t block = 0; block * 64 < count; block++, a += 64, b += 64) {
        uint64_t signs = 0;
        for (size_t i = 0, end = em_min_size(count - block * 64, 64); i < end; i++) {
            signs |= (a[i] - b[i]) >> 63 << i;
            a[i] = (a[i] - b[i]) << 1;
        }
        plane[block] = signs;
    }
}

static void prepare_fixed(em_batch *batch, uint64_t *plane)
{
    uint64_t *a = find_summands(batch, false), *b = find_summands(batch, true);
    split_signs(plane, a, b, batch->count);
    em_carries_feed(batch, 0, a);
}

/* Adds `offset` to both, and finds where a - b then borrows. */
EM_VECTORISED static void find_borrows(uint64_t *plane, uint64_t *restrict a, uint64_t *restrict b,
                                       uint64_t offset, size_t count)
{
    for (size_t block = 0; block * 64 < count; block++, a += 64, b += 64) {
        uint64_t borrows = 0;
        for (size_t i = 0, end = em_min_size(count - block * 64, 64); i < end; i++) {
            a[i] += offset;
            b[i] += offset;
            borrows |= (uint64_t)(a[i] < b[i]) << i;
        }
        plane[block] = borrows;
    }
}

/* A constant's sum never carries. */
static void prepare_integers(em_batch *batch, uint64_t *plane)
{
    uint64_t *a = find_summands(batch, false), *b = find_summands(batch, true);
    unsigned sum = 0;
    find_borrows(plane, a, b, batch->trio->place == 0 ? 0 : TOP, batch->count);
    if (!batch->task->a->shape.is_public)
        em_carries_feed(batch, sum++, a);
    if (!batch->task->b->shape.is_public)
        em_carries_feed(batch, sum++, b);
    em_words_subtract(EM_RING_INTEGERS, a, a, b, batch->count);
    em_carries_feed(batch, sum, a);
}

void em_shares_less(em_share *result, const em_share *a, const em_share *b)
{
    unsigned secrets = !a->shape.is_public + !b->shape.is_public;
    if (secrets == 2 && a->shape.fraction != b->shape.fraction)
        em_shares_less_mixed(result, a, b);
    else if (fraction_of(a, b))
        em_shares_carries(result, a, b, &(em_carries){1, prepare_fixed});
    else
        em_shares_carries(result, a, b, &(em_carries){1 + secrets, prepare_integers});
}
