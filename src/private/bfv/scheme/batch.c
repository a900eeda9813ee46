#include "private/bfv/scheme/batch.h"

#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/state.h"

/* Slot i is the value at the root to the power 3^i, and slot n/2 + i that at its inverse. This
 * gives slot i's place in a transformed row. Start with `*exponent` 1, and call it for each slot.
 */
static size_t next_place(size_t n, size_t slot, size_t *exponent)
{
    size_t place = em_reverse_bits(*exponent / 2, n);
    *exponent = *exponent * 3 & (2 * n - 1);
    return slot < n / 2 ? place : n - 1 - place;
}

void em_bfv_encode(em_bfv *bfv, uint64_t *plaintext, const int64_t *values, size_t count)
{
    /* An offset makes the values unsigned. */
    const uint64_t offset = 1ULL << 63, t = bfv->plain.value, excess = offset % t;
    for (size_t slot = 0, exponent = 1; slot < bfv->n; slot++)
        plaintext[next_place(bfv->n, slot, &exponent)] = offset + (slot < count ? values[slot] : 0);
    em_row_scale(&bfv->plain, plaintext, plaintext, 64, 1, bfv->n);
    em_row_inverse(&bfv->plain, plaintext);
    plaintext[0] = em_mod_lift(plaintext[0] - excess, t);
    em_bfv_wipe(bfv, 0);
}

void em_bfv_decode(em_bfv *bfv, int64_t *values, size_t count, const uint64_t *plaintext,
                   bool centred)
{
    uint64_t *row = bfv->secret_rows;
    em_row_forward(&bfv->plain, row, plaintext, bfv->plain.bits);
    for (size_t slot = 0, exponent = 1; slot < count; slot++) {
        uint64_t value = row[next_place(bfv->n, slot, &exponent)];
        values[slot] = centred ? em_mod_centre(value, bfv->plain.value) : (int64_t)value;
    }
    em_bfv_wipe(bfv, 1);
}
