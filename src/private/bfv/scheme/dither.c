#include "private/bfv/scheme/dither.h"

#include <math.h>

#include "private/bfv/scheme/state.h"

void em_bfv_dither(em_bfv *bfv, uint64_t *ciphertext, size_t primes, double squares)
{
    if (squares < 2)
        return;

    /* It stays below every prime. That much spreads the noise even under larger factors. */
    int bits = ilogb(squares) / 2 + 1;
    for (size_t row = 0; row < primes; row++)
        bits = bits < bfv->moduli[row].bits ? bits : bfv->moduli[row].bits - 1;

    /* Row 0 changes last, as the others read it. */
    size_t columns = bfv->repartition.columns.count;
    for (size_t row = primes; row-- > 0;)
        em_row_add_low_bits(&bfv->moduli[row], ciphertext + row * columns, ciphertext,
                            ciphertext + bfv->k * columns, bits, columns);
}
