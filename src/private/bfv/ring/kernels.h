/* All that a back end provides. The rest of the code calls it through rows.h, which has the
 * contracts. Every result is fully reduced, so all back ends give the same bits.
 *
 * The kernels are written once, in kernels_rows.h and kernels_transform.h. A back end is a file
 * that includes them after a kind of vector (lanes_*.h) and an arithmetic (arithmetic_*.h). */
#ifndef EM_PRIVATE_BFV_RING_KERNELS_H
#define EM_PRIVATE_BFV_RING_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#define EM_COLUMN_STEP 32   /* divides every count of columns */
#define EM_TILE_COLUMNS 256 /* are converted together, so that they stay in the cache */
#define EM_TERMS_AT_ONCE 15
#define EM_NARROW_BITS 50      /* the limit of the kernels that compute in doubles */
#define EM_NARROW_SUM_BITS 102 /* and their limit for a sum of products */
#define EM_QUIET_BITS 22       /* a column that is rounded by less than 2^-22 is quiet */
#define EM_FRACTION_BITS 56

/* A constant and its ratio to the modulus, in a back end's own form. */
typedef struct {
    uint64_t value, ratio;
} em_factor;

typedef struct em_kernels em_kernels;

/* A modulus as one back end needs it. */
typedef struct {
    const em_kernels *kernels;
    uint64_t modulus;
    em_factor one, carry; /* 1 and 2^carry_bits */
} em_residues;

/* The factors of a transform. Entry i is the root to the power of i with its bits reversed. Entry 0
 * is entry 1 over the degree, for the end of the inverse. */
typedef struct {
    size_t degree;
    uint64_t *values, *ratios;
    em_factor over_degree;
} em_roots;

/* The sum of rows[i] times others[i], or with no others times weights[i]; and of `plus`, if any. */
typedef struct {
    size_t count;
    const uint64_t *const *rows, *const *others;
    const uint64_t *weights, *plus;
} em_terms;

/* A row whose words are numerators over one modulus. */
typedef struct {
    const uint64_t *row;
    int bits;            /* of the modulus less 1 */
    uint32_t reciprocal; /* 2^(bits + 31) over the modulus */
} em_fractions;

struct em_kernels {
    int carry_bits;
    em_factor (*factor)(uint64_t value, uint64_t modulus);
    void (*forward)(const em_residues *, const em_roots *, uint64_t *out, const uint64_t *in);
    void (*inverse)(const em_residues *, const em_roots *, uint64_t *row);
    void (*scale)(const em_residues *, uint64_t *out, const uint64_t *in, em_factor,
                  size_t columns);
    void (*sum)(const em_residues *, uint64_t *out, const em_terms *, size_t columns);
    void (*add)(uint64_t modulus, uint64_t *out, const uint64_t *a, const uint64_t *b,
                size_t columns);
    void (*subtract)(uint64_t modulus, uint64_t *out, const uint64_t *a, const uint64_t *b,
                     size_t columns);
    void (*add_low_bits)(uint64_t modulus, uint64_t *row, const uint64_t *a, const uint64_t *b,
                         int bits, size_t columns);
    void (*lift)(uint64_t modulus, uint64_t *out, const uint64_t *small, size_t columns);

    /* Rounds each column's sum of fractions, each good to 2^-29. Returns the OR of the distances
     * that it rounded by, in units of 2^-EM_FRACTION_BITS, and adds the quiet columns to `quiet`.
     */
    uint64_t (*round)(uint64_t *out, const em_fractions *, size_t count, size_t columns,
                      uint64_t *quiet);

    /* Turns random words into signed ones: the lowest bit gives the sign, and the magnitude is how
     * many of `tails` exceed the other 63. */
    void (*sample)(uint64_t *row, const uint64_t *tails, size_t count, size_t columns);

    /* Keep only `bits` bits of each word, from 1 to 63, in em_packed_words() words. */
    void (*pack)(uint64_t *packed, const uint64_t *row, int bits, size_t columns);
    void (*unpack)(uint64_t *row, const uint64_t *packed, int bits, size_t columns);
};

/* Words that are EM_COLUMN_STEP apart follow one another in a stream of bits, and the streams'
 * words are interleaved. So vectors of any length pack alike. */
static inline size_t em_packed_words(int bits, size_t columns)
{
    return (columns / EM_COLUMN_STEP * bits + 63) / 64 * EM_COLUMN_STEP;
}

extern const em_kernels em_kernels_portable;
#ifdef __x86_64__
extern const em_kernels em_kernels_avx2_narrow, em_kernels_avx2_wide;
extern const em_kernels em_kernels_avx512_narrow, em_kernels_avx512_wide;
#endif

#endif
