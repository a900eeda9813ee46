/* From one base of moduli to another, column by column, after Halevi, Polyakov and Shoup (2019).
 *
 * With A the product of the moduli a_i, let z_i be x (A/a_i)^-1 modulo a_i. Then the number nearest
 * to 0 with x's residues is the sum of z_i A/a_i, less A times the rounded sum of z_i/a_i. Modulo
 * anything else, that is a weighted sum of rows. Every conversion here is that with other weights.
 * No branch or index depends on a row's words. */
#ifndef EM_PRIVATE_BFV_RING_CONVERSION_H
#define EM_PRIVATE_BFV_RING_CONVERSION_H

#include "private/bfv/ring/rows.h"

#define EM_MAX_BASE 64

typedef struct {
    const em_modulus *moduli;
    size_t count;
} em_base;

typedef struct {
    em_base from, to;
    int bits; /* of the largest residue in `from` */
    uint64_t scales[EM_MAX_BASE];
    uint32_t reciprocals[EM_MAX_BASE];
    uint64_t weights[EM_MAX_BASE][EM_MAX_BASE + 2]; /* of x, each z_i, and the rounded sum */
} em_conversion;

/* Gives the number nearest to 0. Within A / 2^23 of A/2, it may give the next nearest. */
void em_plan_extension(em_conversion *conversion, em_base from, em_base to);

/* Gives x / A times the product of `factors`, rounded. The bases have no common divisor. It needs
 * x in the new base too, unless the factors make that 0. */
void em_plan_division(em_conversion *conversion, em_base from, em_base to, em_base factors);

/* Doubles x `times` times before the conversion. */
void em_plan_doubling(em_conversion *conversion, int times);

/* Each matrix is rows of `columns` words, back to back. */
typedef struct {
    const uint64_t *from; /* x */
    const uint64_t *to,
        *plus; /* if present: x in the new base, and something to add to the result */
    size_t columns;
    uint64_t *scratch; /* EM_TILE_COLUMNS words for each row of `from`, and for one more */
} em_conversion_input;

/* How far a conversion rounded, in units of 2^-EM_FRACTION_BITS. A tile's distance is the largest
 * of its columns'. Only the highest bit of each is exact. */
typedef struct {
    uint64_t farthest_tile, nearest_tile;
    uint64_t quiet_columns;
} em_distances;

/* `out` may be any of the inputs. */
em_distances em_convert(const em_conversion *conversion, uint64_t *out, em_conversion_input input);

#endif
