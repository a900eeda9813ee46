/* Arithmetic on rows: arrays of residues of one modulus. No branch or index depends on a row's
 * words. `columns` is a multiple of EM_COLUMN_STEP, and `out` may be one of the inputs unless a
 * function says otherwise. */
#ifndef EM_PRIVATE_BFV_RING_ROWS_H
#define EM_PRIVATE_BFV_RING_ROWS_H

#include <stdbool.h>

#include "private/bfv/ring/kernels.h"

typedef struct {
    const char *name;
    const em_kernels *narrow, *wide;
} em_back_end;

/* Those that this processor can run, from the slowest. */
const em_back_end *em_back_ends(size_t *count);

typedef struct {
    uint64_t value;         /* from 2 to 2^60 - 1 */
    em_residues best, wide; /* `wide` also takes inputs that are too large for `best` */
    em_roots roots;         /* filled by the first transform */
    int bits;               /* of the largest residue */
    bool has_roots;
} em_modulus;

/* For transforms, `value` is a prime that is 1 modulo 2 * degree, `degree` is a power of two from
 * 256, and `table` has room for 2 * degree words. */
em_modulus em_modulus_of(const em_back_end *back_end, uint64_t value, size_t degree,
                         uint64_t *table);

/* `in` may hold any words of up to `bits` bits. */
void em_row_forward(em_modulus *modulus, uint64_t *out, const uint64_t *in, int bits);
void em_row_scale(const em_modulus *modulus, uint64_t *out, const uint64_t *in, int bits,
                  uint64_t factor, size_t columns);

void em_row_inverse(em_modulus *modulus, uint64_t *row);

/* The rows may hold any words of up to `bits` bits, at most 60. Of the inputs, `out` may be only
 * `plus` or one of the first four terms. */
void em_row_sum(const em_modulus *modulus, uint64_t *out, em_terms terms, int bits, size_t columns);

static inline void em_row_multiply(const em_modulus *modulus, uint64_t *out, const uint64_t *a,
                                   const uint64_t *b, size_t columns)
{
    em_row_sum(modulus, out, (em_terms){1, &a, .others = &b}, modulus->bits, columns);
}

static inline void em_row_add(const em_modulus *modulus, uint64_t *out, const uint64_t *a,
                              const uint64_t *b, size_t columns)
{
    modulus->wide.kernels->add(modulus->value, out, a, b, columns);
}

static inline void em_row_subtract(const em_modulus *modulus, uint64_t *out, const uint64_t *a,
                                   const uint64_t *b, size_t columns)
{
    modulus->wide.kernels->subtract(modulus->value, out, a, b, columns);
}

/* Adds the lowest `bits` bits of `a`, and subtracts those of `b`. The modulus has more bits. */
static inline void em_row_add_low_bits(const em_modulus *modulus, uint64_t *row, const uint64_t *a,
                                       const uint64_t *b, int bits, size_t columns)
{
    modulus->wide.kernels->add_low_bits(modulus->value, row, a, b, bits, columns);
}

/* The residues of signed words that are smaller than the modulus. */
static inline void em_row_lift(const em_modulus *modulus, uint64_t *out, const uint64_t *small,
                               size_t columns)
{
    modulus->wide.kernels->lift(modulus->value, out, small, columns);
}

/* `packed` has em_packed_words(modulus->bits, columns) words, and is apart from the row. */
static inline void em_row_pack(const em_modulus *modulus, uint64_t *packed, const uint64_t *row,
                               size_t columns)
{
    modulus->wide.kernels->pack(packed, row, modulus->bits, columns);
}

static inline void em_row_unpack(const em_modulus *modulus, uint64_t *row, const uint64_t *packed,
                                 size_t columns)
{
    modulus->wide.kernels->unpack(row, packed, modulus->bits, columns);
}

#endif
