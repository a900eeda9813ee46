#include "private/bfv/scheme/dither.h"

#include <math.h>
#include <string.h>

#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/state.h"

void em_bfv_dither(em_bfv *bfv, uint64_t *ciphertext, size_t primes, double norm)
{
    if (norm <= 1)
        return;

    /* The bits must fit every prime. Under a larger factor they are shifted up to its size. */
    int size = ilogb(norm) + 1, bits = size;
    for (size_t row = 0; row < primes; row++)
        bits = bits < bfv->moduli[row].bits ? bits : bfv->moduli[row].bits - 1;

    /* Row 0 changes last, as the others read it. */
    size_t columns = bfv->repartition.columns.count;
    const uint64_t *second = ciphertext + bfv->k * columns;
    for (size_t row = primes; row-- > 0;) {
        const em_modulus *modulus = &bfv->moduli[row];
        uint64_t *first = ciphertext + row * columns;
        if (bits == size) {
            em_row_add_low_bits(modulus, first, ciphertext, second, bits, columns);
            continue;
        }
        uint64_t *low = memset(bfv->rows, 0, columns * sizeof *low);
        em_row_add_low_bits(modulus, low, ciphertext, second, bits, columns);
        em_row_scale(modulus, low, low, modulus->bits, em_mod_power(2, size - bits, modulus->value),
                     columns);
        em_row_add(modulus, first, first, low, columns);
    }
}
