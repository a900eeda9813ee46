#include "private/bfv/scheme/key_check.h"

#include <string.h>

#include "private/bfv/scheme/state.h"

bool em_bfv_is_secret_key(em_bfv *bfv, const uint64_t *secret_key)
{
    size_t n = bfv->n;
    uint64_t *first = bfv->secret_rows, *later = first + n, faults = 0, nonzero = 0;
    for (size_t row = 0; row < bfv->parameters.prime_count; row++) {
        em_modulus *modulus = em_bfv_key_modulus(bfv, row);
        uint64_t *words = row == 0 ? first : later;
        memcpy(words, secret_key + row * n, n * sizeof *words);
        em_row_inverse(modulus, words);
        for (size_t i = 0; i < n; i++) {
            uint64_t wrapped = words[i] + 1 - modulus->value;
            words[i] = wrapped + (modulus->value & -(wrapped >> 63)); /* 0, 1 or 2 if all is well */
            faults |= ((2 - words[i]) >> 63) | (words[i] ^ first[i]);
        }
    }
    for (size_t i = 0; i < n; i++)
        nonzero += ~first[i] & 1;
    em_bfv_wipe(bfv, 2);
    return (faults | ((nonzero - n / 2) >> 63)) == 0;
}
