#include "private/bfv/ring/conversion.h"

#include "base/bytes.h"
#include "private/bfv/ring/modular.h"

#define NONE SIZE_MAX

static uint64_t product_except(em_base base, size_t left_out, uint64_t modulus)
{
    uint64_t product = 1;
    for (size_t i = 0; i < base.count; i++)
        if (i != left_out)
            product = em_mod_multiply(product, base.moduli[i].value, modulus);
    return product;
}

static void plan_sources(em_conversion *conversion, em_base from, em_base to, em_base factors)
{
    conversion->from = from;
    conversion->to = to;
    conversion->bits = em_bit_length(from.count); /* the rounded sum */
    for (size_t i = 0; i < from.count; i++) {
        uint64_t a = from.moduli[i].value;
        int bits = from.moduli[i].bits;
        conversion->scales[i] = em_mod_multiply(em_mod_inverse(product_except(from, i, a), a),
                                                product_except(factors, NONE, a), a);
        conversion->reciprocals[i] = ((em_two_words)1 << (bits + 31)) / a;
        conversion->bits = bits > conversion->bits ? bits : conversion->bits;
    }
}

void em_plan_extension(em_conversion *conversion, em_base from, em_base to)
{
    plan_sources(conversion, from, to, (em_base){0});
    for (size_t j = 0; j < to.count; j++) {
        uint64_t b = to.moduli[j].value, *weights = conversion->weights[j];
        for (size_t i = 0; i < from.count; i++)
            weights[1 + i] = product_except(from, i, b);
        weights[1 + from.count] = em_mod_negate(product_except(from, NONE, b), b);
    }
}

/* f x, less its residue nearest to 0, is a multiple of A. */
void em_plan_division(em_conversion *conversion, em_base from, em_base to, em_base factors)
{
    plan_sources(conversion, from, to, factors);
    for (size_t j = 0; j < to.count; j++) {
        uint64_t b = to.moduli[j].value, *weights = conversion->weights[j];
        for (size_t i = 0; i < from.count; i++)
            weights[1 + i] = em_mod_negate(em_mod_inverse(from.moduli[i].value, b), b);
        weights[1 + from.count] = 1;
        weights[0] = em_mod_multiply(product_except(factors, NONE, b),
                                     em_mod_inverse(product_except(from, NONE, b), b), b);
    }
}

void em_plan_doubling(em_conversion *conversion, int times)
{
    for (size_t i = 0; i < conversion->from.count; i++)
        conversion->scales[i] =
            em_mod_multiply(conversion->scales[i], 1ULL << times, conversion->from.moduli[i].value);
}

static const uint64_t *at(const uint64_t *matrix, size_t index)
{
    return matrix ? matrix + index : NULL;
}

/* In constant time, for words below 2^63. */
static uint64_t smaller(uint64_t a, uint64_t b)
{
    return b + ((a - b) & -((a - b) >> 63));
}

em_distances em_convert(const em_conversion *conversion, uint64_t *out, em_conversion_input input)
{
    const em_modulus *from = conversion->from.moduli, *to = conversion->to.moduli;
    size_t count = conversion->from.count;
    em_fractions fractions[EM_MAX_BASE];

    /* x is the first term, if it is one, so that the sum may overwrite it. */
    size_t first = input.to ? 0 : 1;
    const uint64_t *rows[EM_MAX_BASE + 2];
    for (size_t i = 0; i <= count; i++)
        rows[1 + i] = input.scratch + i * EM_TILE_COLUMNS;
    for (size_t i = 0; i < count; i++)
        fractions[i] = (em_fractions){rows[1 + i], from[i].bits, conversion->reciprocals[i]};

    em_distances distances = {0, 1ULL << EM_FRACTION_BITS, 0};
    for (size_t column = 0; column < input.columns; column += EM_TILE_COLUMNS) {
        size_t columns = em_min_size(input.columns - column, EM_TILE_COLUMNS);
        for (size_t i = 0; i < count; i++)
            em_row_scale(&from[i], input.scratch + i * EM_TILE_COLUMNS,
                         input.from + i * input.columns + column, from[i].bits,
                         conversion->scales[i], columns);
        uint64_t distance =
            from->wide.kernels->round(input.scratch + count * EM_TILE_COLUMNS, fractions, count,
                                      columns, &distances.quiet_columns);
        distances.farthest_tile |= distance;
        distances.nearest_tile = smaller(distances.nearest_tile, distance);
        for (size_t j = 0; j < conversion->to.count; j++) {
            size_t index = j * input.columns + column;
            rows[0] = at(input.to, index);
            em_terms terms = {count + 2 - first, rows + first,
                              .weights = conversion->weights[j] + first,
                              .plus = at(input.plus, index)};
            int bits = input.to && to[j].bits > conversion->bits ? to[j].bits : conversion->bits;
            em_row_sum(&to[j], out + index, terms, bits, columns);
        }
    }
    return distances;
}
